// Runs a would-be task: finds its report format and its timeout, then proves it as `pack` will.
import { TrvsError } from '../../core/errors.js';
import type { Executor } from '../../execution/executor.js';
import { detectFormat } from '../../reports/read.js';
import { testLog } from '../../scoring/test-log.js';
import { planTests } from '../../scoring/test-plan.js';
import { verifyPatch } from '../../scoring/verifiers/patch.js';
import { limitVerdict } from '../../scoring/verifiers/tests.js';
import type { Task, TestCommand } from '../../task/task.js';
import { type Draft, sealTask } from '../draft.js';
import { proveTask, taskRefused } from '../prove.js';
import { withReport } from '../runners.js';

export type Report = TestCommand['report'];
export type Test = Pick<TestCommand, 'run' | 'report' | 'timeout'>;

export interface TrialOptions {
  report?: Report;
  timeout?: number;
}

export interface Trial {
  test: Test;
  milliseconds: number;
  proven: Task;
  /** The solution's files that a patch may not change. */
  dropped: string[];
  leak: string | undefined;
}

const LONGEST_MEASUREMENT_SECONDS = 1800;
const LEAST_TIMEOUT_SECONDS = 30;
const HEADROOM = 10;
const UNSTEADY_PROOFS = 6;

/** Rounded up to 30, 60, 120 and so on, so that measuring again gives the same task. */
export function timeoutFor(milliseconds: number): number {
  const steps = Math.ceil(Math.log2((HEADROOM * milliseconds) / 1000 / LEAST_TIMEOUT_SECONDS));
  return LEAST_TIMEOUT_SECONDS * 2 ** Math.max(0, steps);
}

/** The test command to measure. Where nothing tells its format yet, TAP is tried, which a guard may write. */
export function firstGuess(run: string[], { report, timeout }: TrialOptions): Test {
  const known = withReport(run);
  const fits = known && (report ?? known.report) === known.report;
  return {
    ...(fits ? known : { run, report: report ?? 'tap' }),
    timeout: timeout ?? LONGEST_MEASUREMENT_SECONDS,
  };
}

async function measure(
  { task, solution, source }: Draft,
  executor: Executor,
  options: TrialOptions,
): Promise<Pick<Trial, 'test' | 'milliseconds' | 'dropped'>> {
  const { verdict, kept, dropped } = verifyPatch(task, solution);
  if (verdict.state !== 'pass')
    throw taskRefused(source.name, `its solution does not apply. ${verdict.reason}`);
  const { job, observe } = planTests(task, kept);
  const result = await executor.run(job);
  const { limit, commands } = observe(result);
  const lost = dropped.length > 0 ? ` ${verdict.reason} Name what the fix needs with --editable.` : '';
  const refuse = (reason: string): TrvsError => taskRefused(source.name, reason + lost, testLog(job, result));
  if (limit) throw refuse(`its solution does not pass. ${limitVerdict(limit).reason}`);

  const [{ run, report: guess }] = source.tests as [Test];
  const [{ stdout, collected, milliseconds, exitCode }] = result.outcomes as [
    (typeof result.outcomes)[number],
  ];
  const isRead = options.report !== undefined || commands[0]?.report.problem === null;
  const report = isRead ? guess : detectFormat(String(collected ?? stdout));
  if (!report && exitCode !== 0) throw refuse('with the solution, the command fails and reports no test.');
  if (!report) {
    throw refuse(
      'the command prints neither TAP nor JUnit. Make it print one, or write one to the file {report}. With --report exit-code the exit code alone decides, which also pays a patch that exits 0 early.',
    );
  }
  return {
    test: { run, report, timeout: options.timeout ?? timeoutFor(milliseconds) },
    milliseconds,
    dropped,
  };
}

async function prove(draft: Draft, executor: Executor, proofs = 1): Promise<Pick<Trial, 'proven' | 'leak'>> {
  try {
    return { proven: await proveTask(draft, executor, proofs), leak: undefined };
  } catch (error) {
    const reason = error instanceof TrvsError ? String(error.detail.reason) : '';
    // Two runs disagreed. More of them tell the unsteady tests, and names that hold the time, from the rest.
    if (reason.startsWith('its solution earns') && proofs === 1)
      return prove(draft, executor, UNSTEADY_PROOFS);
    if (!reason.startsWith('its fix leaks')) throw error;
    // A leak is the author's to mend or to accept before `pack`.
    const allowed = { ...draft, source: { ...draft.source, allow_leak: true } };
    return { ...(await prove(allowed, executor, proofs)), leak: reason };
  }
}

export async function tryTask(draft: Draft, executor: Executor, options: TrialOptions): Promise<Trial> {
  const measured = await measure(draft, executor, options);
  const { report, timeout } = measured.test;
  const { document, place } = draft.task;
  const task = sealTask(
    { ...document, tests: document.tests.map((test) => ({ ...test, report, timeout })) },
    place,
  );
  return { ...measured, ...(await prove({ ...draft, task }, executor)) };
}
