import type { Change } from '../tree/files.js';
import type { Executor, Job, JobResult } from './executor.js';

export const TOO_SLOW = "The task's own solution timed out too";

function timedOut({ outcomes }: JobResult): boolean {
  return outcomes.at(-1)?.limit === 'time';
}

/** Runs a job. After a timeout it runs the solution as a control, and gives null if that times out too. */
export async function runWithControl(
  executor: Pick<Executor, 'run'>,
  job: Job,
  solutionChanges: () => Change[],
): Promise<JobResult | null> {
  const result = await executor.run(job);
  const isHosts = timedOut(result) && timedOut(await executor.run({ ...job, changes: solutionChanges() }));
  return isHosts ? null : result;
}
