import { codeOf, messageOf } from '../core/errors.js';
import type { Executor } from '../execution/executor.js';
import type { Task } from '../task/task.js';
import type { Change } from '../tree/files.js';
import { testLog } from './test-log.js';
import { planTests } from './test-plan.js';
import { hostFault, type Verdict } from './verdict.js';
import { engineJob, verifyEngines } from './verifiers/identity.js';
import { verifyPatch } from './verifiers/patch.js';
import { verifyTests } from './verifiers/tests.js';

export interface Examination {
  verdict: Verdict;
  log?: string;
}

/** The two checks that run the candidate's code. A replay without execution answers them from the record. */
export interface Examiner {
  tests(changes: Change[]): Promise<Examination>;
  engines(changes: Change[]): Promise<Examination>;
}

type Check = (changes: Change[]) => Promise<Examination>;

function timedOut({ verdict }: Examination): boolean {
  return verdict.evidence.code === 'timed_out';
}

/** Runs the checks. With the task's solution at hand, a timeout is tried against it before it is blamed on the candidate. */
export function liveExaminer(task: Task, executor: Executor, solution?: () => Buffer): Examiner {
  const withAttribution = (check: Check): Check => {
    return async (changes) => {
      try {
        const examination = await check(changes);
        if (!solution || executor.runsControls || !timedOut(examination)) return examination;
        const control = await check(verifyPatch(task, solution()).kept);
        if (!timedOut(control)) return examination;
        return {
          ...examination,
          verdict: hostFault("The task's own solution timed out too: the host is overloaded."),
        };
      } catch (error) {
        return { verdict: hostFault(messageOf(error), codeOf(error)) };
      }
    };
  };
  return {
    tests: withAttribution(async (changes) => {
      const { job, observe } = planTests(task, changes);
      const result = await executor.run(job);
      return { verdict: verifyTests(task.document, observe(result)), log: testLog(job, result) };
    }),
    engines: withAttribution(async (changes) => {
      const job = engineJob(task, changes);
      const result = await executor.run(job);
      return { verdict: verifyEngines(task.document, result), log: testLog(job, result) };
    }),
  };
}

/** Runs the tests twice, and takes a pass only from both. Code that fails at random so still gets a number. */
export function withSecondRun(examiner: Examiner): Examiner {
  const tests: Check = async (changes) => {
    const [first, second] = [await examiner.tests(changes), await examiner.tests(changes)];
    return first.verdict.state === 'pass' ? second : first;
  };
  return { ...examiner, tests };
}
