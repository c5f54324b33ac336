import { toTrvsError } from '../core/errors.js';
import type { Episode } from '../evidence/episode.js';

const RECHECK_MS = 5000;
/** Rechecks take no more than about a tenth of one job's time. */
const REST_PER_RECHECK = 10;

/** Trials of what has failed. Each says whether that works again. */
export interface Trials {
  solutionPasses(task: string): Promise<boolean>;
  canPublish(): Promise<unknown>;
}

export interface Cause {
  code: 'TASK_OUT_OF_ORDER' | 'OUTPUT_PUBLISH_FAILED';
  message: string;
  tasks?: string[];
}

/**
 * What keeps a server from giving rewards. It is tried again unasked, since a balancer sends no work to a server
 * that is failing. Its sentences are those that clients get, and so hold no host path.
 */
export class Health {
  /** By the task's name: why it last gave no reward. */
  readonly outOfOrder = new Map<string, string>();
  private publishing: string | undefined;
  private timer: NodeJS.Timeout | undefined;
  private rechecking: Promise<void> | undefined;
  private isStopped = false;

  constructor(private readonly trials: Trials) {}

  get canPublish(): boolean {
    return this.publishing === undefined;
  }

  causes(): Cause[] {
    const [reason] = this.outOfOrder.values();
    const tasks = [...this.outOfOrder.keys()];
    return [
      ...(this.publishing ? [{ code: 'OUTPUT_PUBLISH_FAILED' as const, message: this.publishing }] : []),
      ...(reason ? [{ code: 'TASK_OUT_OF_ORDER' as const, message: reason, tasks }] : []),
    ];
  }

  published({ taskName, verdicts }: Episode): void {
    this.publishing = undefined;
    const fault = Object.values(verdicts).find(({ state }) => state === 'error');
    if (fault) this.outOfOrder.set(taskName, fault.reason);
    else if (verdicts.tests.state === 'pass') this.outOfOrder.delete(taskName);
    this.recheckIn(RECHECK_MS);
  }

  failed(taskName: string, error: unknown): void {
    const { code, message } = toTrvsError(error);
    if (code === 'OUTPUT_PUBLISH_FAILED') this.publishing = message;
    else this.outOfOrder.set(taskName, `The server failed to score it (${code}).`);
    this.recheckIn(RECHECK_MS);
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.rechecking;
  }

  private recheckIn(milliseconds: number): void {
    if (this.timer || this.isStopped || (this.canPublish && this.outOfOrder.size === 0)) return;
    this.timer = setTimeout(async () => {
      const startedAt = performance.now();
      this.rechecking = this.recheck();
      await this.rechecking;
      this.timer = undefined;
      this.recheckIn(Math.max(RECHECK_MS, REST_PER_RECHECK * (performance.now() - startedAt)));
    }, milliseconds).unref();
  }

  /** Tasks take turns, and it goes on for as long as they pass. */
  private async recheck(): Promise<void> {
    if (
      this.publishing &&
      (await this.trials.canPublish().then(
        () => true,
        () => false,
      ))
    )
      this.publishing = undefined;
    for (const [task, reason] of [...this.outOfOrder]) {
      const passes = !this.isStopped && (await this.trials.solutionPasses(task).catch(() => false));
      if (!this.outOfOrder.delete(task) || passes) continue;
      this.outOfOrder.set(task, reason);
      return;
    }
  }
}
