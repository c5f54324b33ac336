// Long work that is written once, and done either in one go or with pauses that keep a server answering.
import { setImmediate as nextTurn } from 'node:timers/promises';

const SLICE_MS = 4;

/** Work that yields wherever it may be paused. */
export type Steps<T = void> = Generator<void, T, void>;

export function atOnce<T>(steps: Steps<T>): T {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}

export async function inSlices<T>(steps: Steps<T>): Promise<T> {
  for (let since = performance.now(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - since < SLICE_MS) continue;
    await nextTurn();
    since = performance.now();
  }
}
