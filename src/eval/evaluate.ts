import { openPackageForScoring } from '../kernel/open.js';
import type { Package } from '../package/read.js';
import { type Assignment, type BatchOptions, type BatchResult, jobsOf, runBatch } from './batch.js';
import { type LocalOptions, withAgent } from './local.js';

export interface EvaluateOptions extends LocalOptions, BatchOptions {
  /** Episodes for each task; 1 by default. */
  samples?: number;
}

/** Runs an agent on every task of a split, `jobs` agents at a time. */
export async function evaluate(given: string | Package, options: EvaluateOptions): Promise<BatchResult> {
  const opened = await openPackageForScoring(given, options);
  const entries = opened.split(options.split ?? 'all');
  const { samples = 1 } = options;
  return withAgent(opened, entries, options, (scoring) => {
    const agent = scoring.agent.digest();
    function* assignments(): Generator<Assignment> {
      for (const entry of entries) {
        for (let sample = 0; sample < samples; sample++)
          yield {
            entry,
            sample,
            identity: { agent, sample },
            candidate: () => scoring.attempt(entry, sample),
          };
      }
    }
    const total = entries.length * samples;
    return runBatch(
      scoring,
      { command: 'eval', assignments: assignments(), total, width: jobsOf(options) },
      options,
    );
  });
}
