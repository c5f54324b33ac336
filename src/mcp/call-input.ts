import { buffer } from 'node:stream/consumers';
import { messageOf, TrvsError } from '../core/errors.js';
import { decodeText } from '../core/text.js';
import { isObject, type JsonObject, parseExact } from './exact-json.js';
import { isoTime } from './iso-time.js';
import type { Call, DeterminismClass } from './receipt.js';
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

/** Checks what the user typed for a call, before any server is reached. */
export async function readCall(
  tool: string,
  json: string | undefined,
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
    tool,
    arguments: await readObject(json ?? '{}', "The tool's arguments"),
    dclass,
    stable_until: isoTime.optional().parse(stableUntil),
    answer: answer === undefined ? undefined : await readObject(answer, '--answer'),
  };
}
