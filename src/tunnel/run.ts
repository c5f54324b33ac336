import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import PQueue from 'p-queue';
import { writeFileAtomic } from '../core/atomic.js';
import { messageOf, TrvsError } from '../core/errors.js';
import { trvsVersion, userFolder } from '../core/locations.js';
import { CARD, selectRows } from './card/card.js';
import type { Row } from './card/row.js';
import { chooseClient, type Templates } from './client/client.js';
import { runControl } from './control.js';
import { type CardReport, describeRow, type RowResult } from './report.js';
import { type Flight, runTrial } from './trial.js';

export interface RunOptions extends Templates {
  only?: string[];
  skip?: string[];
  /** The seconds that a client has for its verdict. */
  timeout: number;
  jobs?: number;
  /** Ends every client, and the run. */
  signal?: AbortSignal;
  /** Called for each row, in the card's order. */
  onResult?(result: RowResult): void;
  onWarning?(message: string): void;
}

const MOST_DEFAULT_JOBS = 8;

async function runRow(row: Row, flight: Flight): Promise<RowResult> {
  flight.signal.throwIfAborted();
  const start = performance.now();
  const verdict = await ('spoil' in row ? runControl(row) : runTrial(row, flight));
  flight.signal.throwIfAborted();
  return { ...describeRow(row), ...verdict, seconds: Math.round(performance.now() - start) / 1000 };
}

async function runRows(
  rows: Row[],
  flight: Omit<Flight, 'signal'>,
  options: RunOptions,
): Promise<RowResult[]> {
  // One more than the cores, since a client also waits.
  const concurrency = options.jobs ?? Math.min(os.availableParallelism() + 1, MOST_DEFAULT_JOBS);
  const queue = new PQueue({ concurrency });
  const ended = new AbortController();
  const signal = options.signal ? AbortSignal.any([options.signal, ended.signal]) : ended.signal;
  const pending = rows.map((row) => queue.add(() => runRow(row, { ...flight, signal })));
  const settled = Promise.allSettled(pending);
  try {
    const results: RowResult[] = [];
    for (const next of pending) {
      const result = await next;
      options.onResult?.(result);
      results.push(result);
    }
    return results;
  } finally {
    ended.abort();
    await settled;
  }
}

function summarize(rows: RowResult[], own: boolean): CardReport {
  const count = (status: RowResult['status']) => rows.filter((row) => row.status === status).length;
  const [passed, failed, skipped] = [count('pass'), count('fail'), count('skip')];
  if (passed + failed === 0) {
    const reasons = [...new Set(rows.map(({ reason }) => reason))].join('; ') || '--skip leaves none';
    throw new TrvsError(
      'TUNNEL_NOTHING_RAN',
      `No row ran (${reasons}). Choose other rows, or give the command.`,
    );
  }
  const observed = { trvs_version: trvsVersion(), observed_at: new Date().toISOString() };
  return { ...observed, ok: failed === 0, passed, failed, skipped, client: own ? 'trvs' : 'other', rows };
}

/** `trvs mcp ladder` reads this. A failed card replaces a passed one. */
function saveForLadder({ client: _client, rows: _rows, ...receipt }: CardReport): Promise<void> {
  const file = path.join(userFolder('STATE'), 'ladder', 'tunnel.json');
  return writeFileAtomic(file, `${JSON.stringify(receipt, null, 2)}\n`);
}

/** Grades a client on the flight card, or on the chosen rows of it. */
export async function runCard(options: RunOptions): Promise<CardReport> {
  const client = chooseClient(options);
  const rows = selectRows(options);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'trvs-tunnel-'));
  try {
    const results = await runRows(rows, { client, folder, deadlineSeconds: options.timeout }, options);
    const report = summarize(results, client.own);
    if (client.own && !options.only && rows.length === CARD.length) {
      // A read-only home folder takes nothing from the verdict.
      await saveForLadder(report).catch((error) =>
        options.onWarning?.(`The result was not saved for \`trvs mcp ladder\`: ${messageOf(error)}`),
      );
    }
    return report;
  } finally {
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
