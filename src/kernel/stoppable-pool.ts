import { type Job, type JobResult, LocalPool } from '../execution/executor.js';

function isSound({ outcomes }: JobResult): boolean {
  return outcomes.every(({ exitCode, limit }) => exitCode === 0 || limit !== null);
}

/** A service manager may send its stop signal to the tests too, so a run that fails across it is made again. */
export class StoppablePool extends LocalPool {
  /** In the order in which they start. */
  private readonly unfinished = new Set<{ crossesStop: boolean }>();

  noteStopSignal(): void {
    for (const run of [...this.unfinished].slice(0, this.load().running)) run.crossesStop = true;
  }

  override async run(job: Job): Promise<JobResult> {
    const run = { crossesStop: false };
    this.unfinished.add(run);
    const attempt = super.run(job);
    const passed = await attempt.then(isSound, () => false);
    this.unfinished.delete(run);
    return passed || !run.crossesStop ? attempt : super.run(job);
  }
}
