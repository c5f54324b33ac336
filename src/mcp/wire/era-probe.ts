import { isObject } from '../exact-json.js';
import { type Answer, type Outgoing, UNSUPPORTED_VERSION } from './wire.js';

const PING_ID = 'trvs-is-anyone-there';
const PING_AFTER_MILLISECONDS = 1000;
// For a server that takes both at once, and answers the ping first.
const GRACE_MILLISECONDS = 500;

/**
 * The era probe over stdio, where silence may mean an older server that ignores it, or any server that is
 * still starting. A ping tells the two apart: a server that answers the ping has read the probe.
 */
export class EraProbe {
  /** Whether a server of the stateless era answered after the probe was given up. */
  wasAnsweredLate = false;
  /** Whether it was given up, and has had no answer since. */
  isOverdue = false;
  isPingUnanswered = false;
  private isOpen = true;
  private readonly timers: NodeJS.Timeout[] = [];

  /** `patience` is how many milliseconds a server has that answers neither. */
  constructor(
    private readonly request: Outgoing,
    patience: number,
    send: (message: Outgoing) => void,
    private readonly onGivenUp: () => void,
  ) {
    // With the probe's _meta, since a server of both eras takes a bare request for the older one.
    const _meta = isObject(request.params?._meta) ? request.params._meta : undefined;
    const ping = { ...request, id: PING_ID, method: 'ping', params: { _meta } };
    this.after(Math.min(PING_AFTER_MILLISECONDS, patience / 2), () => {
      this.isPingUnanswered = true;
      send(ping);
    });
    this.after(patience, () => this.giveUp());
  }

  /** Takes the answers that no request is waiting for: the ping's, and the probe's once it is given up. */
  takes(answer: Answer): boolean {
    const answersPing = answer.id === PING_ID || (answer.id == null && this.isPingUnanswered && !this.isOpen);
    if (answersPing) {
      this.isPingUnanswered = false;
      this.after(GRACE_MILLISECONDS, () => this.giveUp());
      return true;
    }
    if (!this.isOverdue || answer.id !== this.request.id) return false;
    this.isOverdue = false;
    this.wasAnsweredLate = answer.kind === 'result' || answer.error.code === UNSUPPORTED_VERSION;
    return true;
  }

  stopWaiting(): void {
    this.isOpen = false;
    for (const timer of this.timers) clearTimeout(timer);
  }

  private after(milliseconds: number, act: () => void): void {
    if (this.isOpen) this.timers.push(setTimeout(act, milliseconds).unref());
  }

  private giveUp(): void {
    this.isOverdue = true;
    this.onGivenUp();
  }
}
