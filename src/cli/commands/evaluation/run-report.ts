// How `score` and `eval` report a run.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Command } from 'commander';
import { codeOf } from '../../../core/errors.js';
import { cleanUpOnSignals } from '../../../core/signals.js';
import { plural, printableLine } from '../../../core/text.js';
import type { BatchOptions, BatchResult } from '../../../eval/batch.js';
import type { EpisodeResult } from '../../../eval/result.js';
import type { Summary } from '../../../eval/summary.js';
import { usageText } from '../../../eval/usage.js';
import type { JsonOption } from '../../command.js';
import { printMessage, printResult } from '../../output.js';
import { showProgress } from '../../progress.js';
import { startUpReporters } from '../../start-up.js';

const MAX_FAULTS_SHOWN = 10;

export function addRunOptions(command: Command): Command {
  return command
    .requiredOption('--output <folder>', 'where the evidence and the run index go')
    .option('--split <name>', 'the tasks to measure on', 'all')
    .option('--fresh', 'reuse no result that the output folder holds');
}

export const decimal = (value: number | null): string => value?.toFixed(3) ?? 'none';
const percent = (value: number | null): string => (value === null ? 'none' : `${(100 * value).toFixed(1)}%`);

export function withInterval(
  value: number | null,
  interval: [number, number] | null,
  format: (value: number | null) => string = decimal,
): string {
  return interval ? `${format(value)}  (95% interval ${interval.map(format).join(' to ')})` : format(value);
}

function countsText(counts: Record<string, number>): string {
  return Object.entries(counts)
    .filter(([, count]) => count > 0)
    .map(([name, count]) => `${count} ${name.replaceAll('_', ' ')}`)
    .join(', ');
}

function summaryLines(summary: Summary): string[] {
  const rates = Object.entries(summary.pass_at_k);
  const rows = [
    ['mean reward', withInterval(summary.mean_reward, summary.mean_reward_interval)],
    ['resolved rate', withInterval(summary.resolved_rate, summary.resolved_rate_interval, percent)],
    ...(rates.length > 1 ? rates.map(([k, rate]) => [`pass@${k}`, percent(rate)]) : []),
    ['causes', countsText(summary.causes)],
    ...(summary.usage
      ? [
          ['agents', countsText(summary.endings)],
          ['spent', usageText(summary.usage)],
        ]
      : []),
  ];
  return rows.map(([name = '', value]) => `  ${name.padEnd(15)}${value}`);
}

function warningLines({ null_rewards, unscored_tasks, agent_failures }: Summary): string[] {
  const left = unscored_tasks > 0 ? `, which leaves out ${plural(unscored_tasks, 'task')}` : '';
  return [
    null_rewards > 0 &&
      `No average counts the ${plural(null_rewards, 'null reward')}${left}. Run the same command to try again.`,
    agent_failures > 0 &&
      `The agent crashed or was stopped in ${plural(agent_failures, 'episode')}: see agent.log there. The same command runs it again where a crash left no work, and --fresh everywhere.`,
  ].filter((line) => line !== false);
}

/** Holds the episodes' JSON in a nameless file, so that stdout gets one whole document and memory stays flat. */
class EpisodeList {
  private readonly descriptor: number;
  private separator = '\n';

  constructor() {
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'trvs-'));
    this.descriptor = fs.openSync(path.join(folder, 'episodes'), 'w+');
    fs.rmSync(folder, { recursive: true });
    fs.writeFileSync(this.descriptor, '{\n  "episodes": [');
  }

  add(result: EpisodeResult): void {
    fs.writeFileSync(this.descriptor, `${this.separator}    ${JSON.stringify(result)}`);
    this.separator = ',\n';
  }

  async printWith(rest: object): Promise<void> {
    fs.writeFileSync(this.descriptor, `\n  ],${JSON.stringify(rest, null, 2).slice(1)}\n`);
    const document = fs.createReadStream('', { fd: this.descriptor, start: 0 });
    await pipeline(document, process.stdout, { end: false }).catch((error: unknown) => {
      if (codeOf(error) !== 'EPIPE') throw error;
    });
  }
}

/** Runs a batch with progress, prints its result, and sets the exit code. */
export async function reportRun<Result extends BatchResult>(
  label: string,
  options: JsonOption & BatchOptions,
  run: (hooks: Partial<BatchOptions>) => Promise<Result>,
  moreLines: (result: Result) => string[] = () => [],
): Promise<Result> {
  cleanUpOnSignals(() => printMessage('\nStopped. Run the same command again to do what is left.'));
  const list = options.json ? new EpisodeList() : undefined;
  let faults = 0;
  const onResult = (result: EpisodeResult): void => {
    list?.add(result);
    if (result.reward !== null || faults++ >= MAX_FAULTS_SHOWN) return;
    const why =
      result.error ??
      `${result.cause.replace('_', ' ')}, see ${path.join(options.output, `${result.episode_id}`)}`;
    printMessage(
      `${process.stderr.isTTY ? '\n' : ''}${printableLine(`${result.task} got no reward: ${why}`)}`,
    );
  };
  const result = await run({
    onResult,
    onProgress: showProgress(label),
    ...startUpReporters(),
  });
  const { summary, reused } = result;
  if (summary.null_rewards > 0) process.exitCode = 1;
  if (list) await list.printWith(result);
  else {
    printResult({}, result, () => [
      `${plural(summary.episodes, 'episode')} on ${plural(summary.tasks, 'task')}${reused > 0 ? `, ${reused} reused` : ''}`,
      ...summaryLines(summary),
      ...warningLines(summary),
      ...moreLines(result),
      printableLine(`Evidence: ${options.output}`),
    ]);
  }
  return result;
}
