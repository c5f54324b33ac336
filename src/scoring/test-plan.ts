import type { Job, JobResult } from '../execution/executor.js';
import { type Command, type CommandOutcome, type LimitName, REPORT_FILE } from '../execution/workspace.js';
import { readReport, type TestReport } from '../reports/read.js';
import type { Task, TestCommand } from '../task/task.js';
import type { Change } from '../tree/files.js';
import { GUARD_LOG, guardFor, readGuardLog } from './guard.js';

/** The one test that an `exit-code` command has. */
const EXIT_CODE_TEST = 'exits with 0';

export interface CommandObservation {
  report: TestReport;
  exitCode: number | null;
  /** Whether each kind of check on the runner held. */
  canaries: Map<string, boolean>;
}

/** What one run of a task's tests and cases showed. After a limit, the lists stop short. */
export interface Observation {
  limit: LimitName | null;
  commands: CommandObservation[];
  casesMatched: boolean[];
  /** The watched files that were written to. */
  rewritten: string[];
}

export interface TestPlan {
  job: Job;
  observe(result: JobResult): Observation;
}

function writesReportFile({ run }: TestCommand): boolean {
  return run.some((word) => word.includes('{report}'));
}

function reportOf(test: TestCommand, outcome: CommandOutcome): TestReport {
  if (test.report === 'exit-code') {
    return { results: new Map([[EXIT_CODE_TEST, outcome.exitCode === 0 ? 'pass' : 'fail']]), problem: null };
  }
  const bytes = writesReportFile(test) ? outcome.collected : outcome.stdout;
  return readReport(test.report, bytes?.toString() ?? '');
}

function commandOf(test: TestCommand, env: Record<string, string>): Command {
  const { run, timeout, report, canaries } = test;
  const collect = writesReportFile(test) ? REPORT_FILE : undefined;
  if (canaries === null) return { run, timeout, collect };
  return { run, timeout, collect, log: GUARD_LOG, ...guardFor(run, env, report === 'tap' && !collect) };
}

function observeCommand(test: TestCommand, outcome: CommandOutcome): CommandObservation {
  const report = reportOf(test, outcome);
  return { report, exitCode: outcome.exitCode, canaries: readGuardLog(outcome.logged ?? '', report) };
}

/** The job that tests some changes. The cases' expected values stay here, and never enter the sandbox. */
export function planTests(task: Task, changes: Change[]): TestPlan {
  const { tests, cases, env, watched } = task.document;
  const commands: Command[] = [
    ...tests.map((test) => commandOf(test, env)),
    ...cases.map(({ run, timeout, stdin }) => ({ run, timeout, stdin })),
  ];
  const observe = ({ outcomes, disturbed }: JobResult): Observation => {
    const finished = outcomes.filter(({ limit }) => !limit);
    return {
      limit: outcomes.at(-1)?.limit ?? null,
      commands: tests.flatMap((test, index) => {
        const outcome = finished[index];
        return outcome ? [observeCommand(test, outcome)] : [];
      }),
      rewritten: disturbed,
      casesMatched: finished.slice(tests.length).map(({ stdout, exitCode }, index) => {
        const expected = cases[index];
        return exitCode === expected?.exit_code && stdout.equals(Buffer.from(expected.stdout));
      }),
    };
  };
  return { job: { ...task.job(changes, commands), watch: watched }, observe };
}
