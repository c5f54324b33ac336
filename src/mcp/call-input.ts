import { buffer } from 'node:stream/consumers';
import { messageOf, TrvsError } from '../core/errors.js';
import { decodeText } from '../core/text.js';
import { isObject, type JsonObject, jsonTypeOf, parseExact } from './exact-json.js';
import { shown } from './fault.js';
import { isoTime } from './iso-time.js';
import type { Call } from './observe.js';
import type { DeterminismClass, Subject } from './receipt.js';
import type { Pairs } from './typed-arguments.js';
import { readUserFile } from './user-file.js';

async function textOf(word: string): Promise<string> {
  if (word === '-') return decodeText(await buffer(process.stdin));
  return word.startsWith('@') ? readUserFile(word.slice(1), 64, 'MCP_ARGUMENTS_INVALID') : word;
}

async function readObject(word: string, what: string): Promise<JsonObject> {
  const text = await textOf(word);
  let problem = 'it is another kind of value';
  try {
    const value = parseExact(text);
    if (isObject(value)) return value;
  } catch (error) {
    problem = messageOf(error);
  }
  throw new TrvsError(
    'MCP_ARGUMENTS_INVALID',
    `${what} must be a JSON object, such as '{"text": "hi"}': ${problem}.`,
  );
}

const PAIR = /^([^={["@][^=]*)=(.*)$/s;

function readPairs(words: string[]): Pairs {
  const pairs: Pairs = new Map();
  for (const word of words) {
    const [, key, text = ''] = PAIR.exec(word) ?? [];
    if (key === undefined) {
      const advice = "Give one JSON object in quotes, or KEY=VALUE words. A server's command follows --.";
      throw new TrvsError('MCP_ARGUMENTS_INVALID', `${shown(word)} is not KEY=VALUE. ${advice}`);
    }
    pairs.set(key, [...(pairs.get(key) ?? []), text]);
  }
  return pairs;
}

async function readArguments({ kind }: Subject, words: string[]): Promise<Call['arguments']> {
  const [first = '{}'] = words;
  if (words.length > 1 || PAIR.test(first)) return readPairs(words);
  const given = await readObject(first, `The ${kind}'s arguments`);
  const notText = kind === 'prompt' && Object.keys(given).find((key) => jsonTypeOf(given[key]) !== 'string');
  if (typeof notText !== 'string') return given;
  throw new TrvsError(
    'MCP_ARGUMENTS_INVALID',
    `A prompt's arguments are strings, so quote that of ${shown(notText)}.`,
  );
}

/** Checks what the user typed for a call, before any server is reached. */
export async function readCall(
  subject: Subject,
  words: string[],
  { dclass, stableUntil, answer }: { dclass?: DeterminismClass; stableUntil?: string; answer?: string },
): Promise<Call> {
  if (stableUntil !== undefined && dclass !== 'D1') {
    throw new TrvsError('USAGE_INVALID', '--stable-until describes a D1 read. Add --dclass D1.');
  }
  if (stableUntil !== undefined && !isoTime.safeParse(stableUntil).success) {
    const advice = 'Give a date or a time, such as 2030-01-31T12:00:00Z.';
    throw new TrvsError('USAGE_INVALID', `--stable-until takes ISO 8601, not "${stableUntil}". ${advice}`);
  }
  return {
    ...subject,
    arguments: await readArguments(subject, words),
    dclass,
    stable_until: isoTime.optional().parse(stableUntil),
    answer: answer === undefined ? undefined : await readObject(answer, '--answer'),
  };
}
