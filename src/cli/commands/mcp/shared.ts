import { type Command, InvalidArgumentError } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { printableLine, printableText } from '../../../core/text.js';
import type { Access } from '../../../mcp/access.js';
import type { Target } from '../../../mcp/target.js';
import { collect, defineCommand, type JsonOption } from '../../command.js';
import { printMessage, printResult } from '../../output.js';

export interface VisitOptions extends JsonOption {
  timeout: number;
  trace?: boolean;
  header?: string[];
  env?: string[];
  allowBanner?: boolean;
}

function seconds(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= 86_400) return value;
  throw new InvalidArgumentError('Give seconds: more than 0, and at most 86400.');
}

/** Adds a command that talks to a server or its issuer. `usage` shows its words, which `splitWords` takes apart. */
export function defineExchange(
  parent: Command,
  usage: string,
  summary: string,
  example: string,
  timeout = 30,
): Command {
  const [name = '', ...words] = usage.split(' ');
  return defineCommand(parent, `${name} [words...]`, summary, example)
    .usage(`[options] ${words.join(' ')}`)
    .option('--timeout <seconds>', 'the time limit for each gate', seconds, timeout)
    .option('--trace', 'show each exchange on stderr, with secrets masked');
}

/** The options that say how one server is reached, for a visit or to be saved. */
export function withServerOptions(command: Command): Command {
  return command
    .option('--header <header>', `a header to send, such as 'X-Api-Key: \${KEY}' (repeatable)`, collect)
    .option('--env <name=value>', "a variable for the server's process (repeatable)", collect)
    .option(
      '--allow-banner',
      "go on past lines on the server's stdout that are no messages, and record them",
    );
}

export function defineVisit(...definition: Parameters<typeof defineExchange>): Command {
  return withServerOptions(defineExchange(...definition));
}

/** Parts a command's own words from the server's command line, which commander joins to them. */
export function splitWords(all: string[], most: number): { words: string[]; command: string[] } {
  const dashes = process.argv.indexOf('--');
  const command = dashes === -1 ? [] : process.argv.slice(dashes + 1);
  const words = all.slice(0, all.length - command.length);
  if (dashes !== -1 && !command[0])
    throw new TrvsError('USAGE_INVALID', "Give the server's command after --.");
  if (words.length <= most) return { words, command };
  const advice = "Quote JSON as one word, and put a server's command after --. Add --help to see the usage.";
  throw new TrvsError('USAGE_INVALID', `Too many arguments. ${advice}`);
}

export async function namedTarget(
  name: string | undefined,
  command: string[],
  options: VisitOptions,
): Promise<Target> {
  const target = (await import('../../../mcp/target.js')).resolveTarget(name, command);
  if (!options.header && !options.env) return target;
  return (await import('../../../mcp/servers/manage.js')).withFlags(target, options);
}

/** The server of a command whose words are `[SERVER] [-- COMMAND...]`. */
export function targetOf(all: string[], options: VisitOptions): Promise<Target> {
  const { words, command } = splitWords(all, 1);
  return namedTarget(words[0], command, options);
}

export async function accessOf({ timeout, trace, allowBanner }: VisitOptions): Promise<Access> {
  return {
    timeout,
    tokens: 'any',
    allowBanner,
    trace: trace ? (await import('../../../mcp/wire/trace.js')).safeTrace(printMessage) : undefined,
    warn: (message) => printMessage(printableLine(`trvs: warning: ${message}`)),
  };
}

/** Prints a result that holds a server's data, and makes `ok` the exit code. */
export async function printAnswer(
  options: JsonOption,
  document: { ok: boolean },
  lines: () => string[],
): Promise<void> {
  if (!document.ok) process.exitCode ||= 1;
  if (!options.json) return printResult(options, document, lines);
  const { stringifyExact } = await import('../../../mcp/exact-json.js');
  // JSON leaves some terminal controls as they are; their escaped form is JSON too.
  process.stdout.write(`${printableText(stringifyExact(document, 2))}\n`);
}
