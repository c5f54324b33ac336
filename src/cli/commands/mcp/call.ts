import path from 'node:path';
import { type Command, Option } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { plural } from '../../../core/text.js';
import type { DeterminismClass, Subject } from '../../../mcp/receipt.js';
import { printMessage } from '../../output.js';
import { accessOf, defineVisit, namedTarget, printAnswer, splitWords, type VisitOptions } from './shared.js';

interface CallOptions extends VisitOptions {
  dclass?: DeterminismClass;
  stableUntil?: string;
  answer?: string;
  save?: string;
  output?: string;
}

const CLASSES = "D0: repeats byte for byte; D1: holds until the server's state changes; D2: varies with time";

const CALLS = [
  {
    kind: 'tool',
    usage: 'call [SERVER] TOOL [KEY=VALUE...|JSON|@FILE|-]',
    summary: 'call a tool, with a receipt',
    example: `trvs mcp call docs search query=replay limit=5
trvs mcp call docs search '{"query": "replay"}' --dclass D1 --save search.json`,
  },
  {
    kind: 'resource',
    usage: 'read [SERVER] URI',
    summary: 'read a resource, with a receipt',
    example: 'trvs mcp read docs file:///logo.png --output logo.png',
  },
  {
    kind: 'prompt',
    usage: 'prompt [SERVER] NAME [KEY=VALUE...|JSON|@FILE|-]',
    summary: "get a prompt's messages, with a receipt",
    example: 'trvs mcp prompt docs review language=python',
  },
] as const;

export function registerCalls(mcp: Command): void {
  for (const { kind, usage, summary, example } of CALLS) {
    defineVisit(mcp, `${usage} [-- COMMAND...]`, summary, example, 60)
      .addOption(new Option('--dclass <class>', CLASSES).choices(['D0', 'D1', 'D2']))
      .option('--stable-until <time>', 'with D1: the ISO 8601 time until which the result should hold')
      .option('--answer <json>', 'the form to send if the server asks for input')
      .option('--save <file>', 'write the receipt and the result, for replay')
      .option('--output <file>', 'write the content itself, with binary content decoded')
      .action((words: string[], options: CallOptions) => call(kind, words, options));
  }
}

/** The server is left out when a command follows `--` or MCP_SERVER names it. */
function startsWithServer(kind: Subject['kind'], words: string[], hasCommand: boolean): boolean {
  const [first = '', second = ''] = words;
  if (kind === 'resource') return words.length === 2;
  if (first.includes('://')) return true;
  if (second.includes('=')) return false;
  return words.length > 2
    ? !hasCommand && !second.startsWith('{')
    : !hasCommand && /^[\p{L}\p{N}_./]/u.test(second);
}

async function assertPlaces({ save, output }: CallOptions): Promise<void> {
  const { assertWritable } = await import('../../../mcp/receipt-file.js');
  if (save && output && path.resolve(save) === path.resolve(output))
    throw new TrvsError('USAGE_INVALID', '--save and --output name the same file. Give each its own.');
  if (save !== undefined) await assertWritable(save, '--save');
  if (output !== undefined) await assertWritable(output, '--output');
}

async function call(kind: Subject['kind'], all: string[], options: CallOptions): Promise<void> {
  const { words, command } = splitWords(all, kind === 'resource' ? 2 : Number.POSITIVE_INFINITY);
  const [server, name, ...given] = startsWithServer(kind, words, command.length > 0)
    ? words
    : [undefined, ...words];
  if (!name) throw new TrvsError('USAGE_INVALID', `Name the ${kind}. Add --help to see the usage.`);
  const target = await namedTarget(server, command, options);
  const { readCall } = await import('../../../mcp/call-input.js');
  const { resultText, unforgeable, writeContent } = await import('../../../mcp/content.js');
  const { observe } = await import('../../../mcp/observe.js');
  const { receiptLines } = await import('../../../mcp/receipt.js');
  const { writeReceiptFile } = await import('../../../mcp/receipt-file.js');
  const { verdictLine } = await import('../../../mcp/visit.js');
  const request = await readCall({ kind, name }, given as string[], options);
  await assertPlaces(options);

  const { verdict, observation, unmasked } = await observe(target, request, await accessOf(options));
  await printAnswer(options, { ...verdict, ...observation }, () => [
    ...(observation ? [...receiptLines(observation.receipt), unforgeable(resultText(observation))] : []),
    ...(verdict.ok ? [] : [verdictLine(verdict)]),
  ]);
  if (observation && options.save) await writeReceiptFile(options.save, observation);
  if (!observation || !unmasked || !verdict.ok || !options.output) return;
  const written = await writeContent({ ...observation, result: unmasked }, options.output);
  if (written.length === 0) printMessage(`The result has no contents, so ${options.output} was not written.`);
  for (const { file, bytes } of written) printMessage(`Wrote ${plural(bytes, 'byte')} to ${file}.`);
}
