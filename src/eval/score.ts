import { TrvsError } from '../core/errors.js';
import { plural } from '../core/text.js';
import { openPackageForScoring, withKernelAndStore } from '../kernel/open.js';
import type { TaskEntry } from '../package/format.js';
import type { Package } from '../package/read.js';
import { submittedRun } from '../scoring/candidate.js';
import { patchId } from '../scoring/receipt.js';
import { type Assignment, type BatchOptions, type BatchResult, jobsOf, runBatch } from './batch.js';
import { type PredictionProblem, type PredictionSource, withPredictions } from './predictions.js';
import type { EpisodeResult } from './result.js';
import { SwebenchReport } from './swebench-report.js';

const MAX_PROBLEMS_LISTED = 1000;

export interface ScoreOptions extends BatchOptions {
  swebenchReport?: boolean;
  /** Called for each problem that is listed, before anything is scored. */
  onProblem?(problem: PredictionProblem): void;
}

interface Inspection {
  /** Records that could not be scored; `problems` has the first of them. */
  rejected: number;
  problems: PredictionProblem[];
  /** Predictions for tasks of the package that the split leaves out. */
  outside_split: number;
}

export interface ScoreResult extends BatchResult, Inspection {
  /** The first of `swebench_reports`, which has one for each model. */
  swebench_report?: string;
  swebench_reports?: string[];
}

/** Reads the predictions once without scoring, so that a broken line shows now and not in an hour. */
async function inspect(
  source: PredictionSource,
  served: Set<TaskEntry>,
  options: ScoreOptions,
): Promise<Inspection & { total: number }> {
  const found = { total: 0, rejected: 0, problems: [] as PredictionProblem[], outside_split: 0 };
  for await (const item of source()) {
    if ('entry' in item) found[served.has(item.entry) ? 'total' : 'outside_split']++;
    else if (found.rejected++ < MAX_PROBLEMS_LISTED) {
      found.problems.push(item);
      options.onProblem?.(item);
    }
  }
  return found;
}

function nothingToScore(file: string, split: string, { rejected, problems }: Inspection): TrvsError {
  const [first] = problems;
  const cause = first
    ? `${plural(rejected, 'record')} could not be scored, starting at line ${first.line}: ${first.message}.`
    : 'Check the file and --split.';
  const message = `${file} holds no prediction for a task of the split "${split}". ${cause}`;
  return new TrvsError('PREDICTIONS_EMPTY', message, { file, rejected, problems });
}

async function* assignmentsOf(
  source: PredictionSource,
  served: Set<TaskEntry>,
  report?: SwebenchReport,
): AsyncGenerator<Assignment> {
  const samples = new Map<TaskEntry, number>();
  for await (const item of source()) {
    if (!('entry' in item) || !served.has(item.entry)) continue;
    const { entry, patch, finding } = item;
    const sample = samples.get(entry) ?? 0;
    samples.set(entry, sample + 1);
    report?.expect(entry.name, sample, item.model);
    const identity = { patch: patch && patchId(patch), finding };
    yield { entry, sample, identity, candidate: () => submittedRun(patch, finding) };
  }
}

/** Scores a file of predictions, or the package's solutions when `predictions` is `gold`. */
export async function scorePredictions(
  given: string | Package,
  predictions: string,
  options: ScoreOptions,
): Promise<ScoreResult> {
  const opened = await openPackageForScoring(given, options);
  const entries = opened.split(options.split ?? 'all');
  const served = new Set(entries);
  return withPredictions(opened, entries, predictions, async (source) => {
    const { total, ...inspection } = await inspect(source, served, options);
    // A run of nothing would put zeros in the place of the folder's last run.
    if (total === 0) throw nothingToScore(predictions, options.split ?? 'all', inspection);
    const report = options.swebenchReport ? new SwebenchReport(entries.map(({ name }) => name)) : undefined;
    const onResult = (result: EpisodeResult): void => {
      report?.add(result);
      options.onResult?.(result);
    };
    // Twice the pool, so that one episode is prepared or published while another's tests run.
    const width = 2 * jobsOf(options);
    const batch = {
      command: 'score' as const,
      assignments: assignmentsOf(source, served, report),
      total,
      width,
    };
    const result = await withKernelAndStore(opened, { ...options, needsWorker: true }, (scoring) =>
      runBatch(scoring, batch, { ...options, onResult }),
    );
    const reports = await report?.write(options.output);
    return { ...result, ...inspection, swebench_report: reports?.[0], swebench_reports: reports };
  });
}
