// JSON whose numbers keep their digits. A number that a double would change travels as a marked
// string, which passes through the SDK and the canonical form untouched, and is unmarked on the way out.
import { canonicalJson } from '../core/ids.js';

// Random, so that no server can write a string that turns into a number. No server sees any
// output of the generator, so one that needs no node:crypto, which is slow to load, will do.
const MARK = `number-${[Math.random(), Math.random()].map((part) => part.toString(36).slice(2)).join('')}:`;
const MARKED = new RegExp(`"${MARK}([\\d.eE+-]+)"`, 'g');
const MOST_LEVELS = 500;
const MAY_NOT_FIT = /[\d.]{16}|\d[eE][+-]?\d{3}/;
const TOKEN = /\\.|"|-?\d[\d.eE+-]*/g;

export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** JSON.parse, for data that recursive code will walk: past the depth limit it throws a RangeError. */
export function parseBounded(text: string): unknown {
  const value: unknown = JSON.parse(text);
  assertShallow(value, 0);
  return value;
}

function assertShallow(node: unknown, depth: number): void {
  if (typeof node !== 'object') return;
  if (depth > MOST_LEVELS) throw new RangeError(`nested past the limit of ${MOST_LEVELS} levels`);
  if (Array.isArray(node)) for (const child of node) assertShallow(child, depth + 1);
  else for (const key in node) assertShallow((node as JsonObject)[key], depth + 1);
}

export function parseExact(text: string): unknown {
  return withExactNumbers(text, parseBounded(text));
}

/** The value of a text that has been parsed already, as `rounded`. */
export function withExactNumbers(text: string, rounded: unknown): unknown {
  if (!MAY_NOT_FIT.test(text)) return rounded;
  let inString = false;
  const marked = text.replace(TOKEN, (token) => {
    if (token === '"') inString = !inString;
    const changes = !inString && MAY_NOT_FIT.test(token) && String(Number(token)) !== token;
    return changes ? `"${MARK}${token}"` : token;
  });
  return JSON.parse(marked);
}

export function stringifyExact(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(MARKED, '$1');
}

/** The narrowest of JSON Schema's types that a value has. */
export function jsonTypeOf(value: unknown): string {
  if (value === null) return 'null';
  if (Array.isArray(value)) return 'array';
  if (typeof value === 'string' && value.startsWith(MARK)) return jsonTypeOf(Number(unmarked(value)));
  return Number.isInteger(value) ? 'integer' : typeof value;
}

/** The digits of a marked number; any other text as it is. */
export function unmarked(text: string): string {
  return text.replace(MARK, '');
}

/** RFC 8785, with long numbers as they were written. */
export function canonicalExact(value: unknown): string {
  try {
    return canonicalJson(value).replace(MARKED, '$1');
  } catch {
    // RFC 8785 has no form for half a surrogate pair, which a server that cuts strings does send.
    return stringifyExact(value);
  }
}
