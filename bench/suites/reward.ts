// Real bug fixes: from the submission to the durable reward, against the test command run by hand.
import { randomUUID } from 'node:crypto';
import { corpusPackage } from '../corpus.js';
import { interleaved, median, mustRun, type Row } from '../measure.js';
import { serve } from '../wire.js';

const ROUNDS = 9;
// What the sandbox gives. This machine's own variables could slow the bare command, and flatter trvs.
const env = { PATH: process.env.PATH, TZ: 'UTC', LANG: 'C.UTF-8' };

function withNewFile(solution: string): string {
  return `${solution}diff --git a/notes.txt b/notes.txt\nnew file mode 100644\n--- /dev/null\n+++ b/notes.txt\n@@ -0,0 +1 @@\n+${randomUUID()}\n`;
}

export async function measure(scratch: string): Promise<Row[]> {
  const { folder, tasks } = await corpusPackage(scratch);
  const server = await serve(folder, `${scratch}/out`);
  const times: number[][] = [];
  for (const { name, repository, command, solution } of tasks) {
    const [program, ...args] = command;
    const jobs = [
      () => mustRun(program, args, { cwd: repository, env }),
      () => server.earn(name, withNewFile(solution)),
    ];
    await interleaved(1, jobs);
    times.push(await interleaved(ROUNDS, jobs));
  }
  await server.stop();
  const ratios = times.map(([bare, served]) => served / bare);
  const span = (values: number[], digits: number): string =>
    `${Math.min(...values).toFixed(digits)} to ${Math.max(...values).toFixed(digits)}`;
  return [
    {
      measure: `Submit to durable reward on ${tasks.length} real fixes, against the bare test command`,
      result: `median ${median(ratios).toFixed(2)}× (${span(ratios, 2)}; bare ${span(
        times.map(([bare]) => bare),
        0,
      )} ms)`,
      target: '1.05×',
      met: median(ratios) <= 1.05,
    },
  ];
}
