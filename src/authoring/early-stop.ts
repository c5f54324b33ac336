// Whether a run may end at a failure. The evidence names that failure, so it has to be the same one in a replay.
import { byRunner } from '../ecosystems/steps.js';
import { canStop } from '../scoring/guard-log.js';
import type { CommandRun } from '../scoring/test-run.js';
import { failuresIn } from '../scoring/verifiers/test-results.js';
import type { ProvedTest } from '../task/data.js';
import type { TreeView } from '../tree/files.js';

/** A smaller suite would save nothing, and lose the whole list of its missed tests. */
const LEAST_TESTS = 20;

/** The test, with what ends its runs once their failures settle the verdict. `solved` are runs with the solution. */
export function withEarlyStop(test: ProvedTest, solved: CommandRun[], tree: TreeView): ProvedTest {
  if (test.expected.length < LEAST_TESTS) return test;
  const harmless = new Set([...test.excused, ...solved.flatMap(({ report }) => failuresIn(report))]);
  const orders = new Set(solved.map(({ report }) => [...report.results.keys()].join('\n')));
  if (orders.size === 1 && solved.every(({ outcome }) => canStop(outcome.logged)))
    return { ...test, stop_after: harmless.size + 1 };
  // A runner that stops by itself cannot be asked to go on, so each of its failures has to count.
  if (harmless.size > 0 || !test.others_count) return test;
  return {
    ...test,
    run: byRunner(test.run, tree, ({ runner }) => runner?.stopAtFailure?.(test.run)) ?? test.run,
  };
}
