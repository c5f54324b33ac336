import { renderDocument } from '../../core/documents.js';
import { MiB } from '../../core/sizes.js';
import { plural } from '../../core/text.js';
import type { RunResult } from '../../scoring/candidate.js';
import {
  TRANSCRIPT_FILE,
  TRANSCRIPT_VERSION,
  type TranscriptStep,
  traceEventOf,
} from '../../scoring/transcript.js';
import type { Budget } from '../../task/document.js';

// Well under what a reader of episodes accepts, so that no agent can make its episode unpublishable.
const MAX_TRANSCRIPT_BYTES = 64 * MiB;
const STEPS_LEFT_TO_WARN = 5;

/** What a session has done, and how much of its budget that leaves. */
export class Ledger {
  private readonly steps: TranscriptStep[] = [];
  private stepsLeft: number;
  private millisecondsLeft: number;
  private bytesLeft = MAX_TRANSCRIPT_BYTES;

  constructor(private readonly budget: Budget) {
    this.stepsLeft = budget.steps;
    this.millisecondsLeft = budget.time * 1000;
  }

  get isSpent(): boolean {
    return this.stepsLeft <= 0 || this.millisecondsLeft <= 0 || this.bytesLeft <= 0;
  }

  get left(): Budget {
    return { ...this.budget, steps: this.stepsLeft, time: Math.max(0, this.millisecondsLeft) / 1000 };
  }

  /** The seconds that the next command may take. */
  timeoutFor(asked = Number.POSITIVE_INFINITY): number {
    return Math.min(asked, this.budget.step_timeout, Math.max(this.left.time, 1));
  }

  chargeTime(milliseconds: number): void {
    this.millisecondsLeft -= milliseconds;
  }

  /** Records a step, and gives its result as the agent is to see it: with a warning when the end is near. */
  chargeStep(step: TranscriptStep): string {
    this.stepsLeft--;
    this.bytesLeft -= Buffer.byteLength(JSON.stringify(step));
    const result = step.result + this.warning();
    this.steps.push({ ...step, result });
    return result;
  }

  recordReset(): void {
    this.steps.push({ tool: 'reset', arguments: {}, result: '', is_error: false });
  }

  evidence(): Pick<RunResult, 'trace' | 'attachments'> {
    const transcript = renderDocument({ transcript_version: TRANSCRIPT_VERSION, steps: this.steps });
    return { trace: this.steps.map(traceEventOf), attachments: { [TRANSCRIPT_FILE]: transcript } };
  }

  private warning(): string {
    if (this.isSpent) return '\n[The budget is spent. The repository is scored as it stands.]';
    return this.stepsLeft <= STEPS_LEFT_TO_WARN ? `\n[${plural(this.stepsLeft, 'step')} left.]` : '';
  }
}
