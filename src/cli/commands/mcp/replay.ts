import type { Command } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { printableLine } from '../../../core/text.js';
import type { Replay } from '../../../mcp/replay.js';
import { accessOf, defineVisit, namedTarget, printAnswer, splitWords, type VisitOptions } from './shared.js';

interface ReplayFlags extends VisitOptions {
  server?: string;
  allowWrites?: boolean;
}

export function registerReplay(mcp: Command): void {
  const example = 'trvs mcp replay search.json\ntrvs mcp replay receipts/*.json -- node server.js';
  defineVisit(
    mcp,
    'replay FILE... [-- COMMAND...]',
    'make saved calls again, and judge each by its class',
    example,
    60,
  )
    .option('--server <server>', "call this alias or URL, with your credential, instead of the receipt's")
    .option('--allow-writes', 'also repeat tools that the server does not mark as read-only')
    .action(replayFiles);
}

async function replayFiles(all: string[], options: ReplayFlags): Promise<void> {
  const { words: files, command } = splitWords(all, Number.POSITIVE_INFINITY);
  if (files.length === 0)
    throw new TrvsError('USAGE_INVALID', 'Name a receipt. Add --help to see the usage.');
  const { replay } = await import('../../../mcp/replay.js');
  const { redLine } = await import('../../../mcp/fault.js');
  const { receiptLines } = await import('../../../mcp/receipt.js');
  const { resultText, unforgeable } = await import('../../../mcp/content.js');
  const isNamed = options.server !== undefined || command.length > 0;
  if (!isNamed && (options.header || options.env))
    throw new TrvsError('USAGE_INVALID', '--header needs --server, and --env needs that or -- COMMAND.');
  const target = isNamed ? await namedTarget(options.server, command, options) : undefined;
  const access = await accessOf(options);
  const replays: Replay[] = [];
  for (const file of files)
    replays.push(await replay(file, access, { target, allowWrites: options.allowWrites }));

  if (replays.some(({ error }) => error)) process.exitCode = 2;
  const document = { ok: replays.every(({ ok }) => ok), replays };
  await printAnswer(options, document, () =>
    replays.flatMap(({ diff, receipt, result, ...outcome }) => [
      printableLine(
        `${outcome.file}: ${headline({ ...outcome, receipt }, outcome.cause ? redLine(outcome) : '')}`,
      ),
      ...(outcome.verdict === 'observed' && receipt && result
        ? [...receiptLines(receipt), unforgeable(resultText({ receipt, result })).replace(/^/gm, '  ')]
        : []),
      ...(diff ? [unforgeable(diff)] : []),
    ]),
  );
}

function headline({ verdict, dclass, expired, receipt, error, cause }: Replay, red: string): string {
  if (error) return `REFUSED ${error.code}: ${error.message}`;
  if (verdict === 'altered') return `ALTERED: ${cause}`;

  if (!receipt) return red;
  const term =
    expired === null
      ? 'no expiry was set'
      : `${expired ? 'expired' : 'not expired'}: stable until ${receipt.stable_until}`;
  const note = { D0: '', D1: ` (${term})`, D2: ' (a new observation; it proves nothing about the old one)' };
  return `${dclass} ${verdict.toUpperCase()} ${receipt.tool ?? receipt.resource ?? receipt.prompt} at ${receipt.server}${note[receipt.dclass]}${receipt.banner ? ', past a banner' : ''}${red && `; ${red}`}`;
}
