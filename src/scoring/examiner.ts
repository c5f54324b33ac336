import { codeOf, messageOf } from '../core/errors.js';
import { runWithControl, TOO_SLOW } from '../execution/control.js';
import type { Executor, Job, JobResult } from '../execution/executor.js';
import type { Task } from '../task/task.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import type { Change } from '../tree/files.js';
import { type TestRig, workspaceChangesOf } from './test-run.js';
import { type Examination, hostFault } from './verdict.js';
import { keptChanges, verifiersOf } from './verifiers/versions.js';

type Check = (changes: Change[]) => Promise<Examination>;

/** The two checks that run the candidate's code. A replay without execution answers them from the record. */
export interface Examiner {
  tests: Check;
  engines: Check;
}

/** Sets apart what an executor throws, which is the host's doing, from a fault in trvs. */
class HostFailure extends Error {}

/** Runs the checks. With the task's solution at hand, a timeout is tried against it before it is blamed on the candidate. */
export function liveExaminer(
  task: Task,
  toolchain: Toolchain,
  executor: Executor,
  solution?: () => Buffer,
): Examiner {
  const run = async (job: Job): Promise<JobResult> => {
    const running =
      solution && !executor.runsControls
        ? runWithControl(executor, job, () => workspaceChangesOf(task, keptChanges(task, solution())))
        : executor.run(job);
    const result = await running.catch((cause: unknown) => {
      throw new HostFailure(messageOf(cause), { cause });
    });
    if (!result) throw new HostFailure(`${TOO_SLOW}: the host is overloaded.`);
    return result;
  };
  const rig: TestRig = { toolchain, executor: { run } };
  const asHostFault = (error: unknown): Examination => {
    if (!(error instanceof HostFailure)) throw error;
    return { verdict: hostFault(error.message, codeOf(error.cause)) };
  };
  const { tests, identity } = verifiersOf(task);
  return {
    tests: (changes) => tests(task, rig, changes).catch(asHostFault),
    engines: (changes) => identity.engines(task, rig, changes).catch(asHostFault),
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
