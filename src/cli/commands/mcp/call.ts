import { type Command, Option } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import type { DeterminismClass } from '../../../mcp/receipt.js';
import { accessOf, defineVisit, printAnswer, splitWords, type VisitOptions } from './shared.js';

interface CallOptions extends VisitOptions {
  dclass?: DeterminismClass;
  stableUntil?: string;
  answer?: string;
  save?: string;
}

export function registerCall(mcp: Command): void {
  const example = `trvs mcp call docs search '{"query": "replay"}' --dclass D1 --save search.json`;
  const classes =
    "D0: repeats byte for byte; D1: holds until the server's state changes; D2: varies with time";
  defineVisit(
    mcp,
    'call [SERVER] TOOL [JSON|@FILE|-] [-- COMMAND...]',
    'call a tool, with a receipt',
    example,
    60,
  )
    .addOption(new Option('--dclass <class>', classes).choices(['D0', 'D1', 'D2']))
    .option('--stable-until <time>', 'with D1: the ISO 8601 time until which the result should hold')
    .option('--answer <json>', 'the form to send if the tool asks for input')
    .option('--save <file>', 'write the receipt and the result, for replay')
    .action(call);
}

/** The server is left out when a command follows `--` or MCP_SERVER names it. */
function nameWords(words: string[], hasCommand: boolean): (string | undefined)[] {
  const [first = '', second = ''] = words;
  const startsWithServer =
    first.includes('://') || words.length === 3 || (!hasCommand && /^[\p{L}\p{N}_./]/u.test(second));
  return startsWithServer ? words : [undefined, ...words];
}

async function call(all: string[], options: CallOptions): Promise<void> {
  const { words, command } = splitWords(all, 3);
  const [server, tool, json] = nameWords(words, command.length > 0);
  if (!tool) throw new TrvsError('USAGE_INVALID', 'Name the tool to call. Add --help to see the usage.');
  const target = (await import('../../../mcp/target.js')).resolveTarget(server, command);
  const { readCall } = await import('../../../mcp/call-input.js');
  const { callTool, receiptLines, resultText, unforgeable } = await import('../../../mcp/receipt.js');
  const { verdictLine } = await import('../../../mcp/visit.js');
  const { receiptWriter } = await import('../../../mcp/receipt-file.js');
  const request = await readCall(tool, json, options);
  const save = options.save === undefined ? undefined : await receiptWriter(options.save);

  const { verdict, observation } = await callTool(target, request, await accessOf(options));
  const document = { ...verdict, ...observation };
  await printAnswer(options, document, () => [
    ...(observation
      ? [...receiptLines(observation.receipt), unforgeable(resultText(observation.result))]
      : []),
    ...(verdict.ok ? [] : [verdictLine(verdict)]),
  ]);
  if (observation) await save?.(observation);
}
