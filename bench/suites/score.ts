import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { forEachInParallel } from '../../src/core/parallel.js';
import { type Corpus, type CorpusTask, corpusPackage } from '../corpus.js';
import { CLI, interleaved, mustRun, type Row } from '../measure.js';

const TASKS = ['minimist-constructor-pollution', 'fast-uri-path-escapes', 'fastify-content-type-garbage'];
const SAMPLES = 40;
const ROUNDS = 2;
const JOBS = os.availableParallelism();
// Runs of one size differ by a few percent, with the moment at which garbage is collected.
const MEMORY_NOISE = 1.05;

function writePredictions(file: string, count: number, predict: (index: number) => [string, string]): string {
  const lines = Array.from({ length: count }, (_, index) => {
    const [instance_id, model_patch] = predict(index);
    return `${JSON.stringify({ instance_id, model_name_or_path: 'bench', model_patch })}\n`;
  });
  fs.writeFileSync(file, lines.join(''));
  return file;
}

/** The real fix and one new file, so that no two predictions share a result. */
function distinctFix({ solution }: CorpusTask, index: number): string {
  return `${solution}diff --git a/note.txt b/note.txt\nnew file mode 100644\n--- /dev/null\n+++ b/note.txt\n@@ -0,0 +1 @@\n+${index}\n`;
}

function score(corpus: Corpus, predictions: string, nodeOptions: string[] = []) {
  const output = fs.mkdtempSync(`${predictions}-`);
  const words = [...nodeOptions, CLI, 'score', corpus.folder, predictions, '--output', output, '--json'];
  return JSON.parse(mustRun(process.execPath, words));
}

async function runBare({ command: [program, ...words], repository }: CorpusTask): Promise<void> {
  const child = spawn(program, words, { cwd: repository, stdio: ['ignore', 'pipe', 'ignore'] });
  child.stdout.resume();
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`The bare tests of ${repository} failed.`);
}

async function throughput(corpus: Corpus, scratch: string): Promise<Row> {
  const work = Array.from({ length: SAMPLES }, () => corpus.tasks).flat();
  const file = writePredictions(path.join(scratch, 'fixes'), work.length, (index) => [
    work[index].name,
    distinctFix(work[index], index),
  ]);
  const [bare, scored] = await interleaved(ROUNDS, [
    () => forEachInParallel(work, JOBS, runBare),
    () => {
      const { summary, reused } = score(corpus, file);
      if (summary.resolved !== work.length || reused > 0)
        throw new Error('A fix was not scored afresh as 1.');
    },
  ]);
  return {
    measure: `\`trvs score\` on ${work.length} real fixes, start-up included, against their bare test commands ${JOBS} at a time`,
    result: `${((100 * bare) / scored).toFixed(0)}% of the throughput (${(scored / 1000).toFixed(1)} s against ${(bare / 1000).toFixed(1)} s)`,
    target: '90% or more',
    met: bare / scored >= 0.9,
  };
}

/** Every prediction is distinct and published. One in 500 runs the tests, and the rest do not apply. */
function peakMegabytes(corpus: Corpus, scratch: string, count: number): number {
  const [task] = corpus.tasks;
  const stale = (index: number): string => distinctFix(task, index).replace(/^ /gm, ' stale ');
  const file = writePredictions(path.join(scratch, `many-${count}`), count, (index) => [
    task.name,
    index % 500 === 0 ? distinctFix(task, index) : stale(index).replace(/^-(?!--)/gm, '-stale '),
  ]);
  const [probe, peak] = [path.join(scratch, 'probe.cjs'), path.join(scratch, 'peak')];
  // Not resourceUsage(), whose peak includes that of the process which forked this one.
  const highWaterMark = `/VmHWM:\\s+(\\d+)/.exec(require('fs').readFileSync('/proc/self/status', 'utf8'))[1]`;
  const report = `require('fs').writeFileSync(${JSON.stringify(peak)}, ${highWaterMark})`;
  fs.writeFileSync(probe, `process.on('exit', () => ${report});`);
  const { summary } = score(corpus, file, ['--require', probe]);
  if (summary.episodes !== count || summary.resolved !== count / 500)
    throw new Error('The counts are wrong.');
  return Number(fs.readFileSync(peak, 'utf8')) / 1024;
}

export async function measure(scratch: string): Promise<Row[]> {
  const corpus = corpusPackage(scratch, TASKS);
  const speed = await throughput(corpus, scratch);
  const [few, many] = [1000, 10_000].map((count) => peakMegabytes(corpus, scratch, count));
  return [
    speed,
    {
      measure: '`trvs score --json`, peak memory on 10,000 predictions against 1,000',
      result: `${(many / few).toFixed(2)}× (${many.toFixed(0)} MiB against ${few.toFixed(0)} MiB)`,
      target: `no more, within ${MEMORY_NOISE}×`,
      met: many / few <= MEMORY_NOISE,
    },
  ];
}
