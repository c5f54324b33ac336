// What a schema says of each parameter, read far enough to show it and to type a word of the command line.
// It runs no pattern and visits each subschema once, so it is safe on the main thread.
import { unescape as percentDecode } from 'node:querystring';
import { isObject, type JsonObject, jsonTypeOf } from '../exact-json.js';

/** The values that one place in the arguments takes. */
export interface Shape {
  /** JSON Schema's names. Empty when the schema leaves the type open. */
  types: string[];
  /** The only values allowed, where the schema lists them. */
  choices?: unknown[];
  /** The shape of an array's members. */
  items(): Shape;
}

export interface Parameter extends Shape {
  name: string;
  required: boolean;
  description?: string;
  default?: unknown;
}

function targetOf(reference: unknown, root: JsonObject): unknown {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = percentDecode(reference).split('/').slice(1);
  return steps.reduce<unknown>(
    (node, step) => (node as JsonObject | undefined)?.[step.replaceAll('~1', '/').replaceAll('~0', '~')],
    root,
  );
}

/** Schemas, with those that they refer to or are combined from. */
function unfold(schemas: unknown[], root: JsonObject, keywords = ['allOf', 'anyOf', 'oneOf']): JsonObject[] {
  const found = new Set(schemas.filter(isObject));
  for (const schema of found) {
    const parts = [targetOf(schema.$ref, root), ...keywords.flatMap((keyword) => schema[keyword] ?? [])];
    for (const part of parts) if (isObject(part)) found.add(part);
  }
  return [...found];
}

function choicesIn(schema: JsonObject): unknown[] | undefined {
  if ('const' in schema) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

function shapeOf(parts: JsonObject[], root: JsonObject): Shape {
  const typesIn = (part: JsonObject): unknown[] =>
    [part.type ?? choicesIn(part)?.map(jsonTypeOf) ?? []].flat();
  const types = [...new Set(parts.flatMap(typesIn))].filter((type) => typeof type === 'string');
  const listed = parts.map((part) => choicesIn(part) ?? (part.type === 'null' ? [null] : undefined));
  const isClosed = parts.some(choicesIn) && parts.every((part, index) => listed[index] || !part.type);
  return {
    types,
    choices: isClosed ? listed.flatMap((choices) => choices ?? []) : undefined,
    items: () =>
      shapeOf(
        unfold(
          parts.map((part) => part.items),
          root,
        ),
        root,
      ),
  };
}

/** The parameters by name. Each is read only on demand, since that may take a walk through the whole schema. */
export function parametersOf(root: JsonObject): Map<string, () => Parameter> {
  const required = new Set(unfold([root], root, ['allOf']).flatMap((part) => part.required ?? []));
  const tables = unfold([root], root)
    .map((part) => part.properties)
    .filter(isObject);
  const read = (name: string): Parameter => {
    const parts = unfold(
      tables.map((table) => table[name]),
      root,
    );
    return {
      name,
      required: required.has(name),
      description: parts.map((part) => part.description).find((text) => typeof text === 'string'),
      default: parts.find((part) => 'default' in part)?.default,
      ...shapeOf(parts, root),
    };
  };
  return new Map(tables.flatMap(Object.keys).map((name) => [name, () => read(name)]));
}

/** The shape of a parameter that the schema does not name. Undefined when it allows none. */
export function otherParameterShape(root: JsonObject): Shape | undefined {
  const { additionalProperties, patternProperties } = root;
  if (additionalProperties === false && !patternProperties) return undefined;
  return shapeOf(unfold(patternProperties ? [] : [additionalProperties], root), root);
}
