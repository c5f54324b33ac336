// KEY=VALUE words, as the JSON that a tool's schema asks for.
import { TrvsError } from '../core/errors.js';
import { type JsonObject, jsonTypeOf, parseExact } from './exact-json.js';
import { excerpt, shown } from './fault.js';
import { otherParameterShape, parametersOf, type Shape } from './schema/parameters.js';

/** The texts given for each key, in their order. */
export type Pairs = Map<string, string[]>;

function invalid(message: string): TrvsError {
  return new TrvsError('MCP_ARGUMENTS_INVALID', `${message} Nothing was called.`);
}

function jsonIn(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    return undefined;
  }
}

function allows({ types }: Shape, value: unknown): boolean {
  const type = jsonTypeOf(value);
  return types.length === 0 || types.includes(type) || (type === 'integer' && types.includes('number'));
}

/** A text that reads as JSON of a type that the shape allows is that value. Any other is a string. */
function readValue(text: string, shape: Shape): unknown {
  if (shape.choices?.includes(text)) return text;
  const json = jsonIn(text);
  if (json !== undefined && jsonTypeOf(json) !== 'string' && allows(shape, json)) return json;
  return allows(shape, text) ? text : undefined;
}

function requireValue(key: string, text: string, shape: Shape): unknown {
  const value = readValue(text, shape);
  if (value !== undefined) return value;
  const wanted = excerpt(shape.types.join(' or '));
  throw invalid(`${shown(key)} takes ${wanted}, written as in JSON, and not ${shown(text)}.`);
}

function typed(key: string, texts: string[], shape: Shape): unknown {
  const [first = ''] = texts;
  const isList = shape.types.includes('array');
  if (texts.length > 1 && !isList) throw invalid(`${shown(key)} is given twice, and takes no list.`);
  if (!isList) return requireValue(key, first, shape);
  const whole = texts.length === 1 ? readValue(first, shape) : undefined;
  if (whole !== undefined) return whole;
  // Most likely a list whose quotes the shell took, which must not become a list of that one text.
  if (texts.length === 1 && first.startsWith('['))
    throw invalid(`${shown(key)} takes a JSON array, or one ${excerpt(key)}=VALUE for each member.`);
  return texts.map((text) => requireValue(key, text, shape.items()));
}

export function typeArguments(pairs: Pairs, schema: JsonObject, warn: (message: string) => void): JsonObject {
  const parameters = parametersOf(schema);
  const shapeOf = (key: string): Shape => {
    const named = parameters.get(key);
    if (named) return named();
    const known = excerpt([...parameters.keys()].join(', ')) || 'none';
    const other = otherParameterShape(schema);
    if (!other) throw invalid(`The tool has no parameter ${shown(key)}. It has: ${known}.`);
    if (parameters.size > 0 && other.types.length === 0)
      warn(`the tool names no parameter ${shown(key)}, only: ${known}`);
    return other;
  };
  return Object.fromEntries([...pairs].map(([key, texts]) => [key, typed(key, texts, shapeOf(key))]));
}

/** A prompt's arguments are all strings. */
export function textArguments(pairs: Pairs, warn: (message: string) => void): JsonObject {
  return typeArguments(pairs, { additionalProperties: { type: 'string' } }, warn);
}
