import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt } from './attempt.js';

/** The other candidates at one check. A pass of theirs shows, at no cost, that the host still works. */
export class Witnesses {
  private readonly underWay = new Set<Promise<unknown>>();
  private lastPassStartedAt = 0;

  async watch(making: Promise<Attempt>): Promise<Attempt> {
    const seen = making.then((attempt) => {
      if (attempt.state === 'pass')
        this.lastPassStartedAt = Math.max(this.lastPassStartedAt, attempt.startedAt);
      return attempt;
    });
    this.underWay.add(seen);
    return seen.finally(() => this.underWay.delete(seen));
  }

  /** Whether one passes that started no earlier than `time`. It waits for those under way, but not for long. */
  async passSince(time: number, patienceMs: number): Promise<boolean> {
    const deadline = performance.now() + patienceMs;
    while (this.lastPassStartedAt < time && this.underWay.size > 0 && performance.now() < deadline) {
      const timeUp = sleep(deadline - performance.now(), undefined, { ref: false });
      await Promise.race([...this.underWay, timeUp]).catch(() => {});
    }
    return this.lastPassStartedAt >= time;
  }
}
