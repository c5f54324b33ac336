// Tries many fixes, several at a time, and keeps those that prove to be tasks.
import { codeOf, type TrvsError } from '../../core/errors.js';
import type { AddedTask, Importer, Proved } from './importer.js';

/** What is wrong with one fix, and says nothing of the next. */
const FAULTS_OF_A_FIX = [
  'TASK_REFUSED',
  'SOURCE_INVALID',
  'LAYER_FILE_UNSUPPORTED',
  'REPOSITORY_NOT_FOUND',
  'REPOSITORY_COMMIT_MISSING',
];

export interface Candidate {
  name: string;
  /** The line of the file that it was read from. */
  line?: number;
  /** The environment has it already, so it is not tried. */
  isPresent: boolean;
  prove(): Promise<Proved>;
}

export interface Refusal {
  name: string;
  line?: number;
  reason: string;
}

export interface Harvest {
  added: AddedTask[];
  present: string[];
  refused: Refusal[];
}

export interface HarvestOptions {
  /** Stop at this many tasks, those that are present included. */
  limit?: number;
  onProgress?(done: number, total: number): void;
}

type Outcome = { candidate: Candidate; proved?: Proved; error?: unknown };

function attempt(candidate: Candidate): Promise<Outcome> {
  return Promise.resolve()
    .then(candidate.prove)
    .then(
      (proved) => ({ candidate, proved }),
      (error: unknown) => ({ candidate, error }),
    );
}

function refusalOf({ candidate: { name, line }, error }: Outcome): Refusal {
  if (!FAULTS_OF_A_FIX.includes(codeOf(error) ?? '')) throw error;
  const { detail, message } = error as TrvsError;
  return { name, line, reason: String(detail.reason ?? message) };
}

/** Tasks are kept in the candidates' order, whichever is proved first. */
export async function harvest(
  { source, pool }: Importer,
  candidates: Iterable<Candidate> | AsyncIterable<Candidate>,
  total: number,
  { limit = Number.POSITIVE_INFINITY, onProgress }: HarvestOptions,
): Promise<Harvest> {
  const result: Harvest = { added: [], present: [], refused: [] };
  const underWay: Promise<Outcome>[] = [];
  const found = (): number => result.added.length + result.present.length;
  const settleOldest = async (): Promise<void> => {
    const outcome = await (underWay.shift() as Promise<Outcome>);
    if (outcome.proved) {
      source.keep(outcome.proved.entry);
      result.added.push(outcome.proved.summary);
    } else result.refused.push(refusalOf(outcome));
    await source.saveIfDue();
    if (found() < limit) onProgress?.(found() + result.refused.length, total);
  };
  // Most fixes are refused at once, so the window is wider than the pool that it has to keep busy.
  const hasRoom = (): boolean => underWay.length < 4 * pool.jobs && found() + underWay.length < limit;
  try {
    for await (const candidate of candidates) {
      while (underWay.length > 0 && !hasRoom()) await settleOldest();
      if (found() >= limit) break;
      if (candidate.isPresent) result.present.push(candidate.name);
      else underWay.push(attempt(candidate));
    }
    while (underWay.length > 0) await settleOldest();
  } finally {
    await Promise.all(underWay);
  }
  onProgress?.(total, total);
  return result;
}
