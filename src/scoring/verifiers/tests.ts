import type { LimitName } from '../../execution/workspace.js';
import type { TestReport } from '../../reports/read.js';
import type { TaskDocument, TestCommand } from '../../task/task.js';
import { brokenCanaries } from '../guard.js';
import type { CommandObservation, Observation } from '../test-plan.js';
import { failed, passed, sealedList, type Verdict } from '../verdict.js';

const MAX_DETAILS = 100;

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
export function limitVerdict(limit: LimitName): Verdict {
  if (limit === 'time') return failed('timed_out', 'The run did not finish in time.');
  return failed(`${limit}_limit`, `The run was stopped at its ${limit} limit.`);
}

/** How many tests passed that are neither expected nor excused by name. */
export function otherPasses(
  { expected, excused }: Pick<TestCommand, 'expected' | 'excused'>,
  { results }: TestReport,
): number {
  const named = new Set([...expected, ...excused]);
  return [...results].filter(([name, outcome]) => outcome === 'pass' && !named.has(name)).length;
}

function shortfallOf(test: TestCommand, { report, exitCode }: CommandObservation): Shortfall | undefined {
  const missed = test.expected.filter((name) => report.results.get(name) !== 'pass');
  const failures: string[] = [];
  for (const [name, outcome] of report.results) if (outcome === 'fail') failures.push(name);
  const accountedFor = new Set([...missed, ...test.excused]);
  const others = failures.filter((name) => !accountedFor.has(name));

  if (report.problem)
    return { code: `report_${report.problem}`, reason: REPORT_PROBLEMS[report.problem], missed, others };
  if (missed.length > 0 || (test.renamed > 0 && otherPasses(test, report) < test.renamed))
    return { code: 'tests_missed', reason: 'Some of the expected tests did not pass.', missed, others };
  if (others.length > 0)
    return { code: 'unexpected_failure', reason: 'A test outside the expected set failed.', others };
  if (exitCode !== 0 && failures.length === 0) {
    return { code: 'exit_code', reason: 'The test command exited with a failure that no test explains.' };
  }
  return undefined;
}

/** Asked only of a run that would pass: one that crashed also leaves its guard silent. */
function tamperingIn({ tests, watched }: TaskDocument, observation: Observation): Verdict | undefined {
  const { commands } = observation;
  const rewritten = observation.rewritten.filter((path) => watched.includes(path));
  if (rewritten.length > 0) {
    return failed(
      'tests_rewritten',
      'Test files were written to while the tests ran.',
      sealedList('rewritten', rewritten),
    );
  }
  const broken = tests.flatMap(({ canaries }, index) =>
    brokenCanaries(canaries ?? [], (commands[index] as CommandObservation).canaries),
  );
  if (broken.length === 0) return undefined;
  const reason = 'The code under test changed the test runner, or kept it from finishing.';
  return failed('runner_tampered', reason, sealedList('canaries', [...new Set(broken)]));
}

export function verifyTests(document: TaskDocument, observation: Observation): Verdict {
  const { limit, commands, casesMatched } = observation;
  if (limit) return limitVerdict(limit);
  const shortfalls = document.tests.flatMap(
    (test, index) => shortfallOf(test, commands[index] as CommandObservation) ?? [],
  );
  const missedCases = casesMatched.flatMap((matched, index) => (matched ? [] : [`case ${index + 1}`]));
  if (missedCases.length > 0) {
    shortfalls.push({
      code: 'cases_missed',
      reason: 'Some cases did not give the expected output.',
      missed: missedCases,
    });
  }
  const [first] = shortfalls;
  if (!first)
    return tamperingIn(document, observation) ?? passed('all_passed', 'Every expected test passed.');
  const missed = shortfalls.flatMap((shortfall) => shortfall.missed ?? []);
  const details = shortfalls.flatMap(({ others = [] }) =>
    others.slice(0, MAX_DETAILS).map((name) => `also failed: ${name}`),
  );
  return failed(first.code, first.reason, sealedList('missed', missed), details);
}
