import type { Fault } from './fault.js';

// The connection keeps the time itself, so that it can say how far a silent server got.
export const NO_SDK_TIMEOUT = { timeout: 2 ** 31 - 1 };

/** Waits for `work`, and throws what `silence` returns once the time is up. */
export async function within<T>(seconds: number, work: Promise<T>, silence: () => Fault): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(silence()), seconds * 1000);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}
