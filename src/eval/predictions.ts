import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { withStaging } from '../core/atomic.js';
import { messageOf, TrvsError } from '../core/errors.js';
import type { TaskEntry } from '../package/format.js';
import type { Package } from '../package/read.js';
import { readRecords } from '../records/records.js';
import type { Finding } from '../scoring/candidate.js';
import { parseFinding } from './finding.js';

// Python reads a byte that is not UTF-8 as one of these, and writes it so into JSON.
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export interface Prediction {
  entry: TaskEntry;
  model: string | undefined;
  patch: Buffer | null;
  finding: Finding | null;
}

export interface PredictionProblem {
  line: number;
  code: 'PREDICTIONS_MALFORMED' | 'PREDICTIONS_TASK_UNKNOWN';
  message: string;
}

/** Each call reads the predictions from their start. */
export type PredictionSource = () => AsyncIterable<Prediction | PredictionProblem>;

function bytesOf(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const parts = text.split(ESCAPED_BYTE);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0)) : Buffer.from(part))),
  );
}

function patchOf(record: Record<string, unknown>): Buffer | null {
  const field = 'model_patch' in record || !('patch' in record) ? 'model_patch' : 'patch';
  const text = record[field];
  if (text !== null && typeof text !== 'string') throw new Error(`${field} must be a string or null`);
  return text?.trim() ? bytesOf(text) : null;
}

function findingOf({ finding }: Record<string, unknown>): Finding | null {
  try {
    return parseFinding(JSON.stringify(finding ?? null));
  } catch (error) {
    throw new Error(`the finding is malformed (${messageOf(error)})`);
  }
}

function predictionOf(opened: Package, value: unknown, key: string | undefined): Prediction {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    throw new Error('a prediction must be an object, with instance_id and model_patch');
  const record = value as Record<string, unknown>;
  const id = record.instance_id ?? key;
  if (typeof id !== 'string' && typeof id !== 'number') throw new Error('instance_id must name a task');
  const entry = opened.entry(String(id).trim());
  if (!entry) {
    const message = `the package has no task ${JSON.stringify(String(id).slice(0, 200))}`;
    throw new TrvsError('PREDICTIONS_TASK_UNKNOWN', message);
  }
  const model = typeof record.model_name_or_path === 'string' ? record.model_name_or_path : undefined;
  return { entry, model, patch: patchOf(record), finding: findingOf(record) };
}

async function* fromFile(opened: Package, file: string): AsyncGenerator<Prediction | PredictionProblem> {
  for await (const record of readRecords(file, (name) => opened.entry(name) !== undefined)) {
    try {
      if ('problem' in record) throw new Error(record.problem);
      yield predictionOf(opened, record.value, record.key);
    } catch (error) {
      const code = error instanceof TrvsError ? 'PREDICTIONS_TASK_UNKNOWN' : 'PREDICTIONS_MALFORMED';
      yield { line: record.line, code, message: messageOf(error) };
    }
  }
}

async function* gold(opened: Package, entries: TaskEntry[]): AsyncGenerator<Prediction> {
  for (const entry of entries)
    yield { entry, model: 'gold', patch: opened.solution(entry), finding: entry.solution_finding };
}

/** `given` is a file, `gold` for the package's solutions, or `-` for standard input. */
export async function withPredictions<T>(
  opened: Package,
  entries: TaskEntry[],
  given: string,
  work: (source: PredictionSource) => Promise<T>,
): Promise<T> {
  if (given === 'gold') return work(() => gold(opened, entries));
  const isStandardInput = given === '-' || given === '/dev/stdin';
  const stat = isStandardInput ? undefined : fs.statSync(given, { throwIfNoEntry: false });
  if (stat?.isFile()) return work(() => fromFile(opened, given));
  if (!isStandardInput && (!stat || stat.isDirectory())) {
    const message = `${given} is not a file. Give a file of predictions, or gold for the solutions.`;
    throw new TrvsError('PREDICTIONS_UNREADABLE', message, { file: given });
  }
  // A pipe can be read only once, and the predictions are checked before they are scored.
  return withStaging(path.join(os.tmpdir(), 'trvs-predictions'), async (copy) => {
    const piped = isStandardInput ? process.stdin : fs.createReadStream(given);
    await pipeline(piped, fs.createWriteStream(copy, { flags: 'wx', mode: 0o600 }));
    return work(() => fromFile(opened, copy));
  });
}
