// The built-in agent: many episodes at once against an endpoint that takes a second a turn, and real tasks solved
// through a rate limit, broken streams and bad JSON.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { openPackage } from '../../src/package/read.js';
import { call, startModel, troubledSolver } from '../../test/support/model.js';
import { type CorpusTask, corpusPackage } from '../corpus.js';
import { CLI, milliseconds, type Row } from '../measure.js';

const EPISODES = Number(process.env.TRVS_BENCH_EPISODES ?? 256);
const TURNS = [3, 10];
const KEY = 'sk-bench-0c7e41b9a2d5';
const TASKS = ['shell-quote-empty-string', 'minimist-constructor-pollution', 'fastq-resume-drain'];
// The tests' time is taken off, so the noise in slow ones would be larger than all that is left.
const QUICK_CHECK = ['grep', '-rq', '--exclude-dir=node_modules', "s === ''"];

async function trvs(...words: string[]): Promise<{ resolved: number; usage: Record<string, number> }> {
  const options = { env: { ...process.env, OPENAI_API_KEY: KEY }, maxBuffer: 2 ** 30 };
  return JSON.parse((await promisify(execFile)(process.execPath, [CLI, ...words, '--json'], options)).stdout)
    .summary;
}

function evalWords(folder: string, url: string): string[] {
  return ['eval', folder, '--model', 'm', '--base-url', url];
}

async function throughTrouble(scratch: string): Promise<Row> {
  const { folder, tasks } = corpusPackage(fs.mkdtempSync(`${scratch}/`), TASKS);
  const opened = await openPackage(folder);
  const solutionFor = (prompt: string): string | undefined =>
    tasks.find(({ name }) => prompt.includes(opened.task(opened.entry(name)).document.objective))?.solution;
  const model = await startModel(troubledSolver(solutionFor));
  const output = path.join(scratch, 'troubled');
  const { resolved, usage } = await trvs(...evalWords(folder, model.url), '--output', output).finally(
    model.close,
  );
  const files = fs
    .readdirSync(output, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile());
  const leaks = files.filter((file) => fs.readFileSync(path.join(file.parentPath, file.name)).includes(KEY));
  return {
    measure: 'corpus tasks solved through 429s, broken streams and bad JSON',
    result: `${resolved} of ${TASKS.length} (${usage.retries} retries, ${usage.malformed_calls} malformed calls); the key is in ${leaks.length} of ${files.length} files`,
    target: 'all, and in none',
    met: resolved === TASKS.length && leaks.length === 0,
  };
}

/** The real fix, and a comment that makes each sample a tree of its own, whose tests have to run. */
function patchOf({ solution }: CorpusTask, sample: number): string {
  return solution.replace(/^\+(?!\+\+ ).*/m, `$& // ${sample}`);
}

/** It looks around, applies the fix and submits. */
function slowSolver(task: CorpusTask, turns: number) {
  return async ({ turn, body }) => {
    await sleep(1000);
    if (turn === turns - 1) return call('submit');
    if (turn === turns - 2)
      return call('bash', { command: `git apply <<'END'\n${patchOf(task, body.seed)}END` });
    return turn % 2
      ? call('read_file', { path: 'quote.js' })
      : call('bash', { command: 'grep -n quote index.js' });
  };
}

async function atOnce(scratch: string): Promise<Row[]> {
  const { folder, tasks } = corpusPackage(fs.mkdtempSync(`${scratch}/`), TASKS.slice(0, 1), QUICK_CHECK);
  const [task] = tasks;
  const timed = (count: number, ...words: string[]): Promise<number> =>
    milliseconds(async () => {
      const { resolved } = await trvs(...words, '--output', fs.mkdtempSync(`${scratch}/`));
      if (resolved !== count) throw new Error(`${resolved} of ${count} episodes were resolved.`);
    });
  const evaluating = async (count: number, turns: number): Promise<number> => {
    const model = await startModel(slowSolver(task, turns));
    const options = `--seed 0 --samples ${count} --jobs ${count}`.split(' ');
    return timed(count, ...evalWords(folder, model.url), ...options).finally(model.close);
  };
  const predictions = path.join(scratch, 'predictions.json');
  const predict = (_: unknown, sample: number) => ({
    instance_id: task.name,
    model_patch: patchOf(task, sample),
  });
  fs.writeFileSync(predictions, JSON.stringify(Array.from({ length: EPISODES }, predict)));

  // The first episode fills the cache, which would flatter the rest.
  await evaluating(1, 2);
  const tests = await timed(EPISODES, 'score', folder, predictions);
  const seconds = (time: number): string => `${(time / 1000).toFixed(1)} s`;
  const rows: Row[] = [];
  for (const turns of TURNS) {
    const [one, all] = [await evaluating(1, turns), await evaluating(EPISODES, turns)];
    rows.push({
      measure: `${EPISODES} episodes of ${turns} turns at once, less their tests, over one`,
      result: `${((all - tests) / one).toFixed(2)}× (all ${seconds(all)}, their tests ${seconds(tests)}, one ${seconds(one)})`,
      target: '1.5× at most',
      met: all <= 1.5 * one + tests,
    });
  }
  return rows;
}

export async function measure(scratch: string): Promise<Row[]> {
  return [await throughTrouble(scratch), ...(await atOnce(scratch))];
}
