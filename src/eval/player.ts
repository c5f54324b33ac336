import type { KernelAndStore } from '../kernel/open.js';
import type { TaskEntry } from '../package/format.js';
import type { RunResult } from '../scoring/candidate.js';

/** An agent that is ready to run: an outside command, or the built-in one. */
export interface Player extends KernelAndStore {
  /** Changes with all that may change what it does. */
  identity(): string;
  attempt(entry: TaskEntry, sample: number, sessionId: string): Promise<RunResult>;
}
