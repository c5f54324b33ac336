import fs from 'node:fs';
import path from 'node:path';
import type { Command } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { onStopSignal } from '../../../core/signals.js';
import type { RowResult } from '../../../tunnel/report.js';
import type { RunOptions } from '../../../tunnel/run.js';
import { defineCommand, integerBetween, type JsonOption } from '../../command.js';
import { printMessage, printResult } from '../../output.js';
import { withRowChoice } from './list.js';

const EXAMPLE = `trvs tunnel run
trvs tunnel run --check 'my-client list {url}' --call 'my-client call {url} {tool} {args}' --junit card.xml`;

/** Clients run in process groups of their own, which a terminal's signal does not reach. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  onStopSignal((name) => controller.abort(new TrvsError('TUNNEL_INTERRUPTED', `Stopped by ${name}.`)));
  return controller.signal;
}

/** Before the run, so that a bad path costs no run, and a run that breaks leaves no stale green. */
function openEmpty(file: string): number {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  return fs.openSync(file, 'w');
}

async function run(options: RunOptions & JsonOption & { junit?: string }): Promise<void> {
  const { junitXml, resultLines, summaryLine } = await import('../../../tunnel/report.js');
  const { runCard } = await import('../../../tunnel/run.js');
  const junit = options.junit === undefined ? undefined : openEmpty(options.junit);
  const printRow = (row: RowResult) => printResult(options, row, () => resultLines(row));
  const report = await runCard({
    ...options,
    signal: interruption(),
    onWarning: printMessage,
    onResult: options.json ? undefined : printRow,
  });
  if (junit !== undefined) fs.writeFileSync(junit, junitXml(report));
  printResult(options, report, () => [summaryLine(report)]);
  process.exitCode = report.ok ? 0 : 1;
}

export function registerRun(tunnel: Command): void {
  withRowChoice(
    defineCommand(tunnel, 'run', "grade a client on the flight card: trvs's own, or yours", EXAMPLE),
  )
    .option('--check <command>', 'a shell command that connects to {url} and lists its tools')
    .option('--call <command>', 'one that calls {tool} at {url} with the JSON {args}, and prints the result')
    .option(
      '--list-all <command>',
      'one that lists all that {url} declares: tools, resources, templates, prompts',
    )
    .option('--read <command>', 'one that reads the resource {uri} at {url}, and prints it')
    .option('--prompt <command>', 'one that gets {prompt} at {url} with the JSON {args}, and prints it')
    .option('--stdio <command>', 'one that starts the executable {server} and lists its tools')
    .option('--probe <command>', 'one that reads the OAuth metadata of {url}, and exits 0 if it would log in')
    .option('--login <command>', 'one that logs in at {url} by way of $BROWSER, and lists its tools')
    .option('--timeout <seconds>', 'how long a client has for its verdict', integerBetween(3, 600), 15)
    .option('--jobs <n>', 'rows at once (default: one more than the cores, 8 at most)', integerBetween(1, 64))
    .option('--junit <file>', 'also write the results as JUnit XML')
    .action(run);
}
