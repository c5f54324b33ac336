import { constants } from 'node:os';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

const cleanUps = new Set<() => unknown>();
let stopListening: (() => void) | undefined;

/**
 * Calls `handler` at the first signal. A second one ends the process at once, as it would with no handler.
 * Returns the way to stop listening.
 */
export function onStopSignal(handler: (signal: NodeJS.Signals) => void): () => void {
  const release = (): void => {
    for (const signal of STOP_SIGNALS) process.off(signal, listener);
  };
  const listener = (signal: NodeJS.Signals): void => {
    release();
    handler(signal);
  };
  for (const signal of STOP_SIGNALS) process.on(signal, listener);
  return release;
}

/** Resolves at the first signal, for a service that then ends by itself. */
export function stopSignal(): Promise<NodeJS.Signals> {
  return new Promise(onStopSignal);
}

function cleanUpAndExit(signal: NodeJS.Signals): void {
  const exit = (): never => process.exit(128 + constants.signals[signal]);
  const pending = [...cleanUps].map((cleanUp) => cleanUp()).filter((result) => result instanceof Promise);
  // With nothing to wait for, no other code gets a turn before the exit.
  if (pending.length === 0) exit();
  Promise.allSettled(pending).then(exit);
}

/** Makes a signal run `cleanUp`, and then exit. Returns the way to undo this. */
export function cleanUpOnSignals(cleanUp: () => unknown): () => void {
  if (cleanUps.size === 0) stopListening = onStopSignal(cleanUpAndExit);
  cleanUps.add(cleanUp);
  return () => {
    cleanUps.delete(cleanUp);
    if (cleanUps.size === 0) stopListening?.();
  };
}

/** Exiting, unlike dying of a signal, lets the staged files be removed. */
export function exitOnSignals(): void {
  cleanUpOnSignals(() => {});
}
