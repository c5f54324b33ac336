import os from 'node:os';
import PQueue from 'p-queue';
import { codeOf } from '../core/errors.js';
import type { Command, CommandOutcome, Sandbox, SandboxKind, WorkspaceSpec } from './workspace.js';

/** Commands to run in order in one fresh workspace. */
export interface Job extends Pick<WorkspaceSpec, 'trees' | 'hidden' | 'changes' | 'toolchain' | 'limits'> {
  taskId: string;
  commands: Command[];
  /** Files of the trees to look at afterwards. */
  watch?: string[];
}

export interface JobResult {
  /** One for each command, up to the first that reached a limit, or had to succeed and did not. */
  outcomes: CommandOutcome[];
  /** The watched files that the commands wrote to, replaced or removed. */
  disturbed: string[];
}

/** Runs jobs somewhere. `run` rejects only for a fault of the host's. */
export interface Executor {
  readonly sandboxKind: SandboxKind;
  /** True when a timeout is tried against the task's solution where it happened, before `run` answers. */
  readonly runsControls?: boolean;
  run(job: Job): Promise<JobResult>;
  load(): { running: number; waiting: number };
  /** A service manager may send its stop signal to the tests too, so a run that fails across it is made again. */
  noteStopSignal?(): void;
  close(): Promise<void>;
}

function isSound({ outcomes }: JobResult): boolean {
  return outcomes.every(({ exitCode, limit }) => exitCode === 0 || limit !== null);
}

async function runJob(sandbox: Sandbox, job: Job): Promise<JobResult> {
  const workspace = await sandbox.open(job);
  try {
    const outcomes: CommandOutcome[] = [];
    let outputLeft = job.limits.output;
    for (const command of job.commands) {
      const outcome = await workspace.run(command);
      // The limit is the job's, or a thousand cases could each hold that much here.
      outputLeft -= outcome.stdout.length + outcome.stderr.length;
      outcomes.push(outputLeft < 0 ? { ...outcome, exitCode: null, limit: 'output' } : outcome);
      if (outcomes.at(-1)?.limit || (command.mustSucceed && outcome.exitCode !== 0))
        return { outcomes, disturbed: [] };
    }
    return { outcomes, disturbed: workspace.disturbed(job.watch ?? []) };
  } finally {
    workspace.release();
  }
}

/** Runs jobs on this machine, a bounded number at a time. Closing it closes its sandbox. */
export class LocalPool implements Executor {
  readonly sandboxKind: SandboxKind;
  private readonly queue: PQueue;
  private stopSignals = 0;

  constructor(
    readonly sandbox: Sandbox,
    readonly jobs: number = os.availableParallelism(),
  ) {
    this.sandboxKind = sandbox.kind;
    this.queue = new PQueue({ concurrency: jobs });
  }

  run(job: Job): Promise<JobResult> {
    return this.queue.add(async () => {
      const signalsBefore = this.stopSignals;
      const attempt = runJob(this.sandbox, job);
      const ending = await attempt.then((result) => (isSound(result) ? 'sound' : 'failed'), codeOf);
      const wasSignalled = ending !== 'sound' && this.stopSignals > signalsBefore;
      return wasSignalled || ending === 'SANDBOX_LAYER_LOST' ? runJob(this.sandbox, job) : attempt;
    });
  }

  noteStopSignal(): void {
    this.stopSignals++;
  }

  load(): { running: number; waiting: number } {
    return { running: this.queue.pending, waiting: this.queue.size };
  }

  async close(): Promise<void> {
    await this.queue.onIdle();
    await this.sandbox.close();
  }
}
