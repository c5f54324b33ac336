import * as z from 'zod';
import { describeIssue } from '../core/documents.js';
import { TrvsError } from '../core/errors.js';

/** What only the server may say of an episode. */
const SERVER_OWNED = new Set(
  'episode_id execution_facts exit_code policy_violations reward run_result status timed_out trace trace_id validity verification verifier_versions'.split(
    ' ',
  ),
);
const MAX_KEYS_NAMED = 20;
const MAX_VALUES = 50_000;

export function toolNamed<T extends { name: string }>(tools: T[], name: string): T {
  const tool = tools.find((one) => one.name === name);
  if (tool) return tool;
  const known = tools.map((one) => one.name);
  throw new TrvsError(
    'KERNEL_TOOL_UNKNOWN',
    `There is no tool ${JSON.stringify(name.slice(0, 100))}. The tools are: ${known.join(', ')}.`,
    { known },
  );
}

export function inputSchemaOf(schema: z.ZodType): Record<string, unknown> {
  // The bounds of a safe integer are noise to a model.
  const override = ({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void => {
    if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  };
  const { $schema: _, ...plain } = z.toJSONSchema(schema, { io: 'input', override });
  return plain;
}

export function assertObject(input: unknown): asserts input is Record<string, unknown> {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw new TrvsError('KERNEL_ARGUMENTS_MALFORMED', "A tool's arguments must be a JSON object.");
  }
}

function checkKeys(schema: z.ZodObject, input: Record<string, unknown>): void {
  const extra = Object.keys(input).filter((key) => !Object.hasOwn(schema.shape, key));
  const needed = Object.keys(schema.shape).filter(
    (key) => input[key] === undefined && !schema.shape[key].safeParse(undefined).success,
  );
  const faults: [string, string[], string][] = [
    ['forbidden', extra.filter((key) => SERVER_OWNED.has(key)), 'Only the server may set'],
    ['unknown', extra, 'The tool has no argument'],
    ['missing', needed, 'The arguments lack'],
  ];
  for (const [kind, all, lead] of faults) {
    const keys = all
      .slice(0, MAX_KEYS_NAMED)
      .map((key) => key.slice(0, 100).toWellFormed())
      .sort();
    if (keys.length === 0) continue;
    const message = `${lead} ${keys.join(', ')}. Its arguments are ${Object.keys(schema.shape).join(', ')}.`;
    throw new TrvsError('KERNEL_ARGUMENTS_FIELD', message, { [kind]: keys });
  }
}

/** A schema describes every fault that it finds, and one request has room for millions. */
function checkSize(input: Record<string, unknown>): void {
  for (const field of Object.keys(input)) {
    const values = [input[field]];
    for (const value of values) {
      if (typeof value !== 'object' || value === null) continue;
      for (const inner of Object.values(value)) {
        if (values.push(inner) <= MAX_VALUES) continue;
        const message = `${field} holds more than ${MAX_VALUES} JSON values.`;
        throw new TrvsError('KERNEL_ARGUMENTS_TYPE', message, { field });
      }
    }
  }
}

/** Checks a tool's arguments: their shape, then their keys, then their size and types. */
export function readToolInput<Schema extends z.ZodObject>(schema: Schema, input: unknown): z.infer<Schema> {
  assertObject(input);
  checkKeys(schema, input);
  checkSize(input);
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0] as z.core.$ZodIssue;
  throw new TrvsError('KERNEL_ARGUMENTS_TYPE', `${describeIssue(issue).slice(0, 500).toWellFormed()}.`, {
    field: issue.path.join('.'),
  });
}
