// A coverage gate or a linter fails a command for how a fix is written. Code that never runs brings that to light.
import { ecosystemOfSource } from '../ecosystems/registry.js';
import { runTests, type TestRig } from '../scoring/test-run.js';
import { failuresIn } from '../scoring/verifiers/test-results.js';
import type { ProvedTest } from '../task/data.js';
import type { Runnable } from '../task/task.js';
import type { Change } from '../tree/files.js';

/** More than any fix would leave without a test. */
const DEAD_BRANCHES = 300;

function withDeadCode(change: Change): Change {
  const { path, content } = change;
  const added = ecosystemOfSource(path)?.syntax?.deadCode(DEAD_BRANCHES);
  if (!added || !content || content.mode === 'symlink') return change;
  return { path, content: { ...content, bytes: Buffer.concat([content.bytes, Buffer.from(added)]) } };
}

/** The tests, where a command's exit code no longer counts if such code makes it fail with every test passing. */
export async function withoutGates(
  task: Runnable,
  rig: TestRig,
  solution: Change[],
  tests: ProvedTest[],
): Promise<ProvedTest[]> {
  const padded = solution.map(withDeadCode);
  const isUnchanged = padded.every((change, at) => change === solution[at]);
  if (isUnchanged || tests.every(({ report, others_count }) => report === 'exit-code' || !others_count))
    return tests;
  const { commands } = await runTests(task, rig, padded, tests);
  return tests.map((test, index) => {
    const run = commands[index];
    const isGated =
      run !== undefined &&
      run.outcome.exitCode !== 0 &&
      run.report.problem === null &&
      failuresIn(run.report).length === 0 &&
      test.expected.every((name) => run.report.results.get(name) === 'pass');
    return { ...test, exit_code_counts: !isGated };
  });
}
