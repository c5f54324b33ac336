// A control is a run of the task's own solution. It shows that this host can pass the check.
import os from 'node:os';
import * as z from 'zod';
import { Memo } from '../../core/memo.js';
import type { Trouble } from '../../execution/trouble.js';
import type { Change } from '../../tree/files.js';
import { hostFault, type Verdict } from '../verdict.js';
import { Attempt, type LiveCheck } from './attempt.js';
import { Witnesses } from './witnesses.js';

const MAX_TRIES = 3;
const DAY_MS = 86_400_000;

const passSchema = z.object({
  startedAt: z.number(),
  milliseconds: z.number(),
  /** Of the toolchain; null when that changed during the run. */
  mark: z.string().nullable(),
  troubles: z.array(z.string<Trouble>()),
});

export type Pass = z.infer<typeof passSchema>;

export interface ControlledCheck extends LiveCheck {
  /** Names the task, the check and all else that a pass is good for. */
  key: string[];
  solution(): Change[];
}

/** The controls of one check of one task. Those who ask at the same time share a run. */
export class Controls {
  /** Set from the time when the solution fails until it passes. */
  fault: Verdict | undefined;
  /** When a try of the solution last failed. */
  failedAt = 0;
  readonly witnesses = new Witnesses();
  private pass: Pass | undefined;
  private running: Promise<void> | undefined;
  private readonly memo: Memo;

  constructor(
    private readonly check: ControlledCheck,
    private readonly onRun: () => void,
  ) {
    const { facts, mounts, searchPath } = check.toolchain;
    this.memo = new Memo('control', [check.key, os.hostname(), facts, mounts, searchPath]);
    this.pass = this.recall();
  }

  /** The last pass, if that was today and on the toolchain as it is now. */
  recentPass(mark: string): Pass | undefined {
    const age = Date.now() - (this.pass?.startedAt ?? 0);
    return this.pass?.mark === mark && age >= 0 && age < DAY_MS ? this.pass : undefined;
  }

  /** A pass that started no earlier than `time`. Without one, `fault` says why. */
  async passSince(time: number): Promise<Pass | undefined> {
    const isFresh = (): boolean => this.pass !== undefined && this.pass.startedAt >= time;
    if (!isFresh() && this.running) {
      await this.running;
      if (this.fault) return undefined;
    }
    if (!isFresh()) {
      this.running ??= this.run().finally(() => {
        this.running = undefined;
      });
      await this.running;
    }
    return this.pass;
  }

  private recall(): Pass | undefined {
    try {
      const pass = passSchema.parse(JSON.parse(String(this.memo.read())));
      return pass.startedAt <= Date.now() ? pass : undefined;
    } catch {
      // Losing it costs one control.
      return undefined;
    }
  }

  /** A neighbour must not put a task out of order, so that takes a failure with no other job beside it. */
  private async run(): Promise<void> {
    const changes = this.check.solution();
    for (let tries = 1; ; tries++) {
      this.onRun();
      const attempt = await Attempt.make(this.check, changes, tries > 1);
      const troubles = await attempt.troubles();
      if (attempt.state === 'pass') return this.recordPass(attempt, troubles);
      this.failedAt = Date.now();
      const isSettled = troubles.length === 0 && (tries > 1 || this.fault !== undefined);
      if (isSettled || tries === MAX_TRIES) return this.recordFailure(attempt.examination.verdict);
    }
  }

  private async recordPass(attempt: Attempt, troubles: Trouble[]): Promise<void> {
    const { startedAt, milliseconds } = attempt;
    const { mark, changedAt } = await attempt.toolchainState();
    this.pass = { startedAt, milliseconds, mark: changedAt < startedAt ? mark : null, troubles };
    this.fault = undefined;
    await this.memo.write(JSON.stringify(this.pass));
  }

  private async recordFailure(verdict: Verdict): Promise<void> {
    const { missed } = verdict.evidence;
    const which = Array.isArray(missed) ? ` It missed: ${missed.slice(0, 5).join(', ')}.` : '';
    const cause = `The task's own solution fails on this host. ${verdict.reason}${which}`;
    this.pass = undefined;
    this.fault = verdict.state === 'error' ? verdict : hostFault(cause, 'TASK_OUT_OF_ORDER');
    await this.memo.write('null');
  }
}
