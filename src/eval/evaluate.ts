import os from 'node:os';
import { openPackageForScoring } from '../kernel/open.js';
import type { Package } from '../package/read.js';
import { type Assignment, type BatchOptions, type BatchResult, jobsOf, runBatch } from './batch.js';
import { type LocalOptions, withAgent } from './local.js';

/** These mostly wait for the model, and a server is fastest when it has many requests at once. */
const MODEL_EPISODES_AT_ONCE = 32;

export interface EvaluateOptions extends LocalOptions, Omit<BatchOptions, 'interactive'> {
  /** Episodes for each task; 1 by default. */
  samples?: number;
}

/** Runs an agent on every task of a split, `jobs` agents at a time. */
export async function evaluate(given: string | Package, options: EvaluateOptions): Promise<BatchResult> {
  const width = options.jobs ?? (options.model === undefined ? jobsOf(options) : MODEL_EPISODES_AT_ONCE);
  // An agent holds no slot for tests, and more of those than cores would only slow each other down.
  const withSlots = { ...options, jobs: Math.min(width, os.availableParallelism()) };
  const opened = await openPackageForScoring(given, withSlots);
  const entries = opened.split(options.split ?? 'all');
  const { samples = 1 } = options;
  return withAgent(opened, entries, withSlots, (scoring) => {
    const agent = scoring.identity();
    function* assignments(): Generator<Assignment> {
      for (const entry of entries) {
        for (let sample = 0; sample < samples; sample++)
          yield {
            entry,
            sample,
            identity: { agent, sample },
            candidate: (session) => scoring.attempt(entry, sample, session),
          };
      }
    }
    const total = entries.length * samples;
    return runBatch(scoring, { command: 'eval', assignments: assignments(), total, width }, options);
  });
}
