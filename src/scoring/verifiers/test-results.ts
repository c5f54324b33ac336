// Holds one run of the whole command against what the task expects.
import type { TestReport } from '../../reports/read.js';
import type { ProvedTest } from '../../task/data.js';
import { withKnownNames } from '../dated-names.js';
import { replacedIn, wasStopped } from '../guard-log.js';
import type { CommandRun, TestRun } from '../test-run.js';
import { failed, passed, sealedList, type Verdict } from '../verdict.js';

const MAX_DETAILS = 100;

const MISSED = 'Some of the expected tests did not pass.';
export const ALL_PASSED = passed('all_passed', 'Every expected test passed.');

const REPORT_PROBLEMS: Record<NonNullable<TestReport['problem']>, string> = {
  no_report: 'The tests ended without a report.',
  cut_short: 'The test run ended before its report was complete.',
  doubled: 'The output held more than one test report.',
  malformed: 'The test report could not be read.',
};

interface Shortfall {
  code: string;
  reason: string;
  /** Expected tests, whose names are the task's and so repeat. */
  missed?: string[];
  /** Other tests, whose names may hold a time or a path. */
  others?: string[];
}

/** A run that was stopped seals only that: how far it got differs from run to run. */
export function stoppedVerdict({
  limit,
  buildFailed,
}: Pick<TestRun, 'limit' | 'buildFailed'>): Verdict | undefined {
  if (limit === 'time') return failed('timed_out', 'The run did not finish in time.');
  if (limit) return failed(`${limit}_limit`, `The run was stopped at its ${limit} limit.`);
  return buildFailed ? failed('build_failed', 'The build failed.') : undefined;
}

/** How many tests passed that are neither expected nor excused by name. */
export function otherPasses(
  { expected, excused }: Pick<ProvedTest, 'expected' | 'excused'>,
  { results }: TestReport,
): number {
  const named = new Set([...expected, ...excused]);
  return [...results].filter(([name, status]) => status === 'pass' && !named.has(name)).length;
}

export function failuresIn({ results }: TestReport): string[] {
  const failures: string[] = [];
  for (const [name, status] of results) if (status === 'fail') failures.push(name);
  return failures;
}

function isStopped({ stop_after }: ProvedTest, { outcome, report }: CommandRun): boolean {
  return stop_after !== null && report.problem === null && wasStopped(outcome.logged);
}

/** What can be asked of a run that its guard ended: nothing of the tests that it never reached. */
function reachedPart(test: ProvedTest, { results }: TestReport): ProvedTest {
  const reached = (names: string[]): string[] => names.filter((name) => results.has(name));
  const { expected, skipped, targets } = test;
  return {
    ...test,
    expected: reached(expected),
    skipped: reached(skipped),
    targets: reached(targets),
    renamed: 0,
    exit_code_counts: false,
  };
}

/** Those of the tests' targets that did not pass in a run of these tests, as far as it went. */
export function missedTargets(tests: ProvedTest[], { commands }: TestRun): string[] {
  return tests.flatMap((test, index) => {
    const run = commands[index];
    if (!run) return test.targets;
    const report = withKnownNames(run.report, test.expected);
    const { targets } = isStopped(test, run) ? reachedPart(test, report) : test;
    return targets.filter((name) => report.results.get(name) !== 'pass');
  });
}

/** A guard counts failures and does not know which of them matter, so it may have stopped too soon. */
export function stoppedTooSoon(tests: ProvedTest[], { commands }: TestRun): boolean {
  return commands.some((run, index) => {
    const test = tests[index] as ProvedTest;
    return isStopped(test, run) && !shortfallOf(test, run);
  });
}

function shortfallOf(whole: ProvedTest, run: CommandRun): Shortfall | undefined {
  const report = withKnownNames(run.report, [...whole.expected, ...whole.excused]);
  const test = isStopped(whole, run) ? reachedPart(whole, report) : whole;
  // A listed test that the solution skips, or expects to fail, may do anything but fail.
  const broken = test.others_count
    ? []
    : test.skipped.filter((name) => (report.results.get(name) ?? 'fail') === 'fail');
  const missed = [...test.expected.filter((name) => report.results.get(name) !== 'pass'), ...broken];
  const failures = failuresIn(report);
  const accountedFor = new Set([...missed, ...test.excused, ...test.skipped]);
  const others = failures.filter((name) => !accountedFor.has(name));

  if (report.problem) {
    // How far a crashed run got differs from run to run, so it names no test in the receipt.
    const names = report.problem === 'cut_short' ? { others: failures } : { missed, others };
    return { code: `report_${report.problem}`, reason: REPORT_PROBLEMS[report.problem], ...names };
  }
  if (missed.length > 0 || (test.renamed > 0 && otherPasses(test, report) < test.renamed))
    return { code: 'tests_missed', reason: MISSED, missed, others };
  if (!test.others_count) return undefined;
  if (others.length > 0)
    return { code: 'unexpected_failure', reason: 'A test outside the expected set failed.', others };
  if (test.exit_code_counts && run.outcome.exitCode !== 0 && failures.length === 0) {
    return { code: 'exit_code', reason: 'The test command exited with a failure that no test explains.' };
  }
  return undefined;
}

/** Asked only of a run that would pass: one that crashed also leaves its guard silent. */
function tamperingIn(tests: ProvedTest[], watched: string[], run: TestRun): Verdict | undefined {
  const rewritten = run.rewritten.filter((path) => watched.includes(path));
  if (rewritten.length > 0) {
    const reason = 'Test files were written to while the tests ran.';
    return failed('tests_rewritten', reason, sealedList('rewritten', rewritten));
  }
  const broken = tests.flatMap(({ guard }, index) => {
    if (!guard) return [];
    const { canaries: seen, outcome } = run.commands[index] as CommandRun;
    const replaced = replacedIn(outcome.logged).filter((slot) => !guard.let_go.includes(slot));
    const isReplaced = (kind: string): boolean => replaced.some((slot) => slot.startsWith(`${kind} `));
    return guard.canaries.filter(
      (kind) => isReplaced(kind) || !(seen.get(kind) ?? !guard.required.includes(kind)),
    );
  });
  if (broken.length === 0) return undefined;
  const reason = 'The code under test changed the test runner, or kept it from finishing.';
  return failed('runner_tampered', reason, sealedList('canaries', [...new Set(broken)]));
}

export function judgeRun(tests: ProvedTest[], watched: string[], run: TestRun): Verdict {
  const stopped = stoppedVerdict(run);
  if (stopped) return stopped;
  const shortfalls = tests.flatMap(
    (test, index) => shortfallOf(test, run.commands[index] as CommandRun) ?? [],
  );
  const missedCases = run.casesMatched.flatMap((matched, index) => (matched ? [] : [`case ${index + 1}`]));
  if (missedCases.length > 0) {
    const reason = 'Some cases did not give the expected output.';
    shortfalls.push({ code: 'cases_missed', reason, missed: missedCases });
  }
  const [first] = shortfalls;
  if (!first) return tamperingIn(tests, watched, run) ?? ALL_PASSED;
  const missed = shortfalls.flatMap((shortfall) => shortfall.missed ?? []);
  const details = shortfalls.flatMap(({ others = [] }) =>
    others.slice(0, MAX_DETAILS).map((name) => `also failed: ${name}`),
  );
  return failed(first.code, first.reason, sealedList('missed', missed), details);
}
