import { type Command, Option } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { plural, printableLine } from '../../../core/text.js';
import type { CheckRow } from '../../../mcp/check.js';
import { accessOf, defineVisit, printAnswer, targetOf, type VisitOptions } from './shared.js';

interface CheckOptions extends VisitOptions {
  all?: boolean;
  independent?: boolean;
}

export function registerCheck(mcp: Command): void {
  const example = 'trvs mcp check http://127.0.0.1:8000/mcp\ntrvs mcp check -- node server.js';
  defineVisit(
    mcp,
    'check [SERVER] [-- COMMAND...]',
    'say in one line whether a server works, or why not',
    example,
  )
    .addOption(
      new Option('--all', 'check every saved server, and end GOLD when each is green').conflicts([
        'header',
        'env',
      ]),
    )
    .addOption(new Option('--independent', 'declare that someone else wrote this server').conflicts('all'))
    .action((words: string[], options: CheckOptions) =>
      (options.all ? checkSaved : checkOne)(words, options),
    );
}

async function checkOne(words: string[], options: CheckOptions): Promise<void> {
  const target = await targetOf(words, options);
  const { checkServer } = await import('../../../mcp/check.js');
  const { verdictLine } = await import('../../../mcp/visit.js');
  const verdict = await checkServer(target, await accessOf(options), options.independent);
  const document = { ...verdict, tools: verdict.tool_count };
  await printAnswer(options, document, () => [verdictLine(verdict)]);
}

async function checkSaved(words: string[], options: CheckOptions): Promise<void> {
  if (words.length > 0) throw new TrvsError('USAGE_INVALID', '--all checks the saved servers, so name none.');
  const { checkAll } = await import('../../../mcp/check.js');
  const { verdictLine } = await import('../../../mcp/visit.js');
  const { gold, rows } = await checkAll(await accessOf(options));
  const width = Math.max(...rows.map((row) => row.server.length));
  const line = (row: CheckRow): string =>
    printableLine(
      `${row.server.padEnd(width)}  ${'unchecked' in row ? `mcp UNCHECKED: ${row.cause}` : verdictLine(row)}`,
    );
  const tally = `${rows.filter((row) => row.ok).length} of ${plural(rows.length, 'server')} green`;
  const advice = rows.length === 0 ? '; save one with trvs mcp servers add' : '';
  const document = { ok: gold, gold, servers: rows };
  await printAnswer(options, document, () => [
    ...rows.map(line),
    `${tally}${advice}`,
    ...(gold ? ['GOLD'] : []),
  ]);
}
