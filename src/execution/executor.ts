import os from 'node:os';
import PQueue from 'p-queue';
import { codeOf } from '../core/errors.js';
import type { ToolchainState } from '../toolchain/toolchain.js';
import { type Trouble, troublesShownBy } from './trouble.js';
import type { Command, CommandOutcome, Sandbox, SandboxKind, Workspace, WorkspaceSpec } from './workspace.js';

/** Commands to run in order in one fresh workspace. */
export interface Job
  extends Pick<WorkspaceSpec, 'trees' | 'hidden' | 'setups' | 'changes' | 'toolchain' | 'limits'> {
  taskId: string;
  commands: Command[];
  /** Files of the trees to look at afterwards. */
  watch?: string[];
  /** No other job runs beside it. */
  alone?: boolean;
  /** It goes ahead of those that wait, so that candidates end one by one and not all at the last. */
  isLaterStage?: boolean;
}

/** The host, as a job met it. Its two questions cost time, and are for a job that failed. */
export interface Circumstances {
  startedAt: number;
  endedAt: number;
  troubles(): Promise<Trouble[]>;
  toolchainState(): Promise<ToolchainState>;
}

export interface JobResult {
  /** One for each command, up to the first that reached a limit, or had to succeed and did not. */
  outcomes: CommandOutcome[];
  /** The watched files that the commands wrote to, replaced or removed. */
  disturbed: string[];
  circumstances: Circumstances;
  failedSetup?: string;
}

/** Where tests run: on this machine, or on a queue's workers. */
export interface TestCapacity {
  readonly sandboxKind: SandboxKind;
  load(): { running: number; waiting: number };
  /** A service manager may send its stop signal to the tests too, which is trouble for those under way. */
  noteStopSignal?(): void;
  close(): Promise<void>;
}

/** Runs jobs on this machine. `run` rejects only for a fault of the host's. */
export interface Executor extends TestCapacity {
  run(job: Job): Promise<JobResult>;
}

async function runCommands(workspace: Workspace, job: Job): Promise<Omit<JobResult, 'circumstances'>> {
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
}

/** A run that passed a limit on its own use would have passed it on any host. */
function troublesOf(outcomes: CommandOutcome[]): Trouble[] {
  if ((outcomes.at(-1)?.limit ?? 'time') !== 'time') return [];
  return outcomes.flatMap(({ troubles, exitCode, stdout, stderr, collected }) => [
    ...troubles,
    ...troublesShownBy(exitCode, [stdout, stderr, collected]),
  ]);
}

/** Runs a bounded number of jobs at a time. Closing it closes its sandbox. */
export class LocalPool implements Executor {
  readonly sandboxKind: SandboxKind;
  private readonly queue: PQueue;
  private readonly running = new Set<Promise<unknown>>();
  private runningAlone: Promise<unknown> | undefined;
  private stopSignals = 0;

  constructor(
    readonly sandbox: Sandbox,
    readonly jobs: number = os.availableParallelism(),
  ) {
    this.sandboxKind = sandbox.kind;
    this.queue = new PQueue({ concurrency: jobs });
  }

  run(job: Job): Promise<JobResult> {
    const inTurn = async (): Promise<JobResult> => {
      while (this.runningAlone) await this.runningAlone;
      const result = job.alone
        ? Promise.all(this.running).then(() => this.runOnWholeCache(job))
        : this.runOnWholeCache(job);
      const end = (): void => {
        this.running.delete(ended);
        if (job.alone) this.runningAlone = undefined;
      };
      const ended: Promise<void> = result.then(end, end);
      this.running.add(ended);
      if (job.alone) this.runningAlone = ended;
      return result;
    };
    return this.queue.add(inTurn, { priority: job.isLaterStage ? 1 : 0 });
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

  private runOnWholeCache(job: Job): Promise<JobResult> {
    return this.runOnce(job).catch((error: unknown) =>
      codeOf(error) === 'SANDBOX_LAYER_LOST' ? this.runOnce(job) : Promise.reject(error),
    );
  }

  private async runOnce(job: Job): Promise<JobResult> {
    const [startedAt, signalsBefore] = [Date.now(), this.stopSignals];
    const workspace = await this.sandbox.open(job);
    const result = await runCommands(workspace, job).finally(() => workspace.release());
    const wasSignalled = this.stopSignals > signalsBefore;
    const troubles = async (): Promise<Trouble[]> => [
      ...troublesOf(result.outcomes),
      ...(wasSignalled ? (['signalled'] as const) : []),
      ...((await workspace.hadWholeTrees()) ? [] : (['cache_damaged'] as const)),
    ];
    const toolchainState = (): Promise<ToolchainState> => job.toolchain.state(this.sandbox.privateFolders);
    return {
      ...result,
      failedSetup: workspace.failedSetup,
      circumstances: { startedAt, endedAt: Date.now(), troubles, toolchainState },
    };
  }
}
