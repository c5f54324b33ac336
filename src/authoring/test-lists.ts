// With `fail_to_pass` and `pass_to_pass`, only the tests that they list count.
import type { Observation } from '../ecosystems/ecosystem.js';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import type { TestStatus } from '../reports/read.js';
import { withKnownNames } from '../scoring/dated-names.js';
import type { TestRun } from '../scoring/test-run.js';
import { mention } from '../scoring/verdict.js';
import type { ProvedTest } from '../task/data.js';
import type { Runs } from './expectations.js';
import type { RefusalKind } from './refusal.js';
import type { TestLists } from './spec.js';

/** What one command's runs showed of the tests that an id stands for. */
interface Listed {
  passing: string[];
  /** They were skipped or expected to fail, with the solution. */
  skipped: string[];
  targets: string[];
  /** The solution makes a failure of one of them an expected one, which counts as a pass. */
  isMended: boolean;
}

export interface ListedExpectations {
  tests: ProvedTest[];
  /** Ids of `pass_to_pass` that do not pass here with the solution, and so cannot count. */
  unusable: string[];
  problem?: { kind: RefusalKind; reason: string };
}

function lookUpIn(index: number, runs: Runs, seen: Observation): (id: string) => Listed {
  const names = [...(runs.solved[0]?.commands[index]?.report.results.keys() ?? [])];
  const statusesIn = (of: TestRun[]): ((name: string) => (TestStatus | undefined)[]) => {
    const reports = of.map(({ commands: { [index]: run } }) => run && withKnownNames(run.report, names));
    return (name) => reports.map((report) => report?.results.get(name));
  };
  const [solved, untouched] = [statusesIn(runs.solved), statusesIn(runs.untouched)];
  const known = new Set(names);
  const finders = ECOSYSTEMS.flatMap(({ testFinder }) => testFinder?.(names, seen) ?? []);
  const find = (id: string): string[] => (known.has(id) ? [id] : finders.flatMap((finder) => finder(id)));
  const meantToFail = new Set(seen.xfailed.flatMap(find));
  const neverIn = (statuses: typeof solved, name: string, ...kinds: (TestStatus | undefined)[]): boolean =>
    !statuses(name).some((status) => kinds.includes(status));
  return (id) => {
    const sound = find(id).filter((name) => neverIn(solved, name, 'fail', undefined));
    const passing = sound.filter((name) => neverIn(solved, name, 'skip'));
    const skipped = sound.filter((name) => !neverIn(solved, name, 'skip'));
    return {
      passing,
      skipped,
      targets: passing.filter((name) => neverIn(untouched, name, 'pass')),
      isMended: skipped.some((name) => meantToFail.has(name) && neverIn(untouched, name, 'pass', 'skip')),
    };
  };
}

function problemWith(targets: [id: string, Listed[]][]): ListedExpectations['problem'] {
  const lacking = (kind: 'passing' | 'targets'): string[] =>
    targets.filter(([, all]) => !all.some((one) => one.isMended || one[kind].length > 0)).map(([id]) => id);
  const [unfixed, unbroken] = [lacking('passing'), lacking('targets')];
  if (unfixed.length > 0) {
    const reason = `with its solution, these tests of FAIL_TO_PASS fail, are skipped or are missing here: ${mention(unfixed)}.`;
    return { kind: 'solution_fails', reason };
  }
  const reason = `these tests of FAIL_TO_PASS pass here without a fix: ${mention(unbroken)}.`;
  return unbroken.length > 0 ? { kind: 'no_target', reason } : undefined;
}

export function withLists(
  tests: ProvedTest[],
  lists: TestLists,
  runs: Runs,
  seen: Observation,
): ListedExpectations {
  const lookUps = tests.map((_, index) => lookUpIn(index, runs, seen));
  // A list that was taken from a log can hold a piece of its progress bar, such as `[100%]`.
  const [targets = [], others = []] = [lists.failToPass, lists.passToPass].map((ids) =>
    ids
      .filter((id) => !/^\[ *\d*%?\]?$/.test(id))
      .map((id): [string, Listed[]] => [id, lookUps.map((lookUp) => lookUp(id))]),
  );
  return {
    tests: tests.map((test, index) => {
      const all = (of: typeof targets, kind: 'passing' | 'skipped' | 'targets'): string[] =>
        [...new Set(of.flatMap(([, found]) => found[index]?.[kind] ?? []))].sort();
      return {
        ...test,
        expected: all([...targets, ...others], 'passing'),
        skipped: all([...targets, ...others], 'skipped'),
        targets: all(targets, 'targets'),
        excused: [],
        renamed: 0,
        others_count: false,
      };
    }),
    unusable: others
      .filter(([, all]) => all.every(({ passing, skipped }) => passing.length + skipped.length === 0))
      .map(([id]) => id),
    problem: problemWith(targets),
  };
}

export function describeUnusable(ids: string[]): string[] {
  const warning = `these tests of PASS_TO_PASS fail or are missing here with the solution, and do not count: ${mention(ids)}.`;
  return ids.length > 0 ? [warning] : [];
}
