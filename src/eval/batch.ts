// What `score` and `eval` share: many episodes on one kernel, an index, and doing only what is left.
import os from 'node:os';
import { messageOf, toTrvsError } from '../core/errors.js';
import { forEachInParallel } from '../core/parallel.js';
import type { KernelAndStore, OutputOptions } from '../kernel/open.js';
import type { TaskEntry } from '../package/format.js';
import type { RunResult } from '../scoring/candidate.js';
import { playEpisode } from './play-episode.js';
import { runTaskOf } from './read-run.js';
import { type EpisodeResult, lostResult, resultOf, resultOfNew, type Slot } from './result.js';
import { EarlierResults } from './reuse.js';
import { IndexWriter, type RunHeader } from './run-index.js';
import { type Summary, Tally } from './summary.js';

/** Workers come and go, so this is enough for a large fleet. What they cannot take yet waits in the executor. */
const JOBS_ON_A_QUEUE = 256;

export interface BatchOptions extends OutputOptions {
  /** Reuses no earlier result. */
  fresh?: boolean;
  onProgress?(done: number, total: number): void;
  /** Called for each episode, in input order. */
  onResult?(result: EpisodeResult): void;
}

export interface Assignment {
  entry: TaskEntry;
  sample: number;
  /** With the task and the host, all that decides the result. */
  identity: object;
  candidate(sessionId: string): RunResult | Promise<RunResult>;
}

export interface Batch {
  command: RunHeader['command'];
  assignments: Iterable<Assignment> | AsyncIterable<Assignment>;
  total: number;
  width: number;
}

export interface BatchResult {
  summary: Summary;
  /** Episodes that the output folder held already. */
  reused: number;
}

export function jobsOf({ jobs, queue }: BatchOptions): number {
  return jobs ?? (queue === undefined ? os.availableParallelism() : JOBS_ON_A_QUEUE);
}

function describeFailure(thrown: unknown): string {
  const error = toTrvsError(thrown);
  const cause = error.code === 'OUTPUT_PUBLISH_FAILED' ? ` ${messageOf(error.cause)}` : '';
  return `${error.code}: ${error.message}${cause}`;
}

/** Gives each assignment its result: an earlier one if the output folder has it, and otherwise a new episode's. */
class AssignmentScorer {
  reused = 0;
  private readonly earlier: EarlierResults;

  constructor(
    private readonly scoring: KernelAndStore,
    private readonly isFresh: boolean,
  ) {
    this.earlier = new EarlierResults(scoring.store.folder);
  }

  /** Never throws: whatever goes wrong costs this episode its number, and the run goes on. */
  async resultFor(
    { entry, sample, identity, candidate }: Assignment,
    onStart: () => void,
  ): Promise<EpisodeResult> {
    const slot: Slot = { task: entry.name, task_id: entry.task_id, sample };
    const { kernel } = this.scoring;
    try {
      const host = [kernel.sandboxKind, kernel.toolchain(entry.task_id).facts];
      const inputs = [entry.task_id, host, identity];
      const known = this.isFresh ? undefined : this.earlier.find(inputs);
      if (known) {
        this.reused++;
        return resultOf(slot, known.receipt, known.notes.usage);
      }
      onStart();
      const { episode } = await playEpisode(this.scoring, entry.task_id, candidate);
      this.earlier.remember(inputs, episode.receipt);
      return resultOfNew(slot, episode);
    } catch (error) {
      return lostResult(slot, describeFailure(error));
    }
  }
}

export async function runBatch(
  scoring: KernelAndStore,
  batch: Batch,
  options: BatchOptions,
): Promise<BatchResult> {
  const { kernel, store } = scoring;
  const tasks = kernel.entries.map(({ name, task_id, former_ids }) =>
    runTaskOf(name, kernel.task(task_id), former_ids),
  );
  const header = { command: batch.command, env_id: kernel.envId, split: options.split ?? 'all', tasks };
  const tally = new Tally(tasks);
  const scorer = new AssignmentScorer(scoring, options.fresh ?? false);
  const index = await IndexWriter.start(store.folder, header, (result) => {
    tally.add(result);
    options.onResult?.(result);
  });
  let done = 0;
  // Progress starts with the first real work, since reused results say nothing of the time left.
  let hasStarted = false;
  const report = (): void => {
    hasStarted = true;
    options.onProgress?.(done, batch.total);
  };
  try {
    await forEachInParallel(batch.assignments, batch.width, async (assignment, position) => {
      const result = await scorer.resultFor(assignment, report);
      done++;
      index.add(position, result);
      if (hasStarted) report();
    });
    const summary = tally.summary();
    await index.finish(summary);
    return { summary, reused: scorer.reused };
  } finally {
    index.close();
  }
}
