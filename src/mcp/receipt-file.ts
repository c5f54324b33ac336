import fs from 'node:fs';
import * as z from 'zod';
import { withStaging, writeFileAtomic } from '../core/atomic.js';
import { messageOf, TrvsError } from '../core/errors.js';
import { isObject, type JsonObject, parseExact, stringifyExact } from './exact-json.js';
import { isoTime } from './iso-time.js';
import { type Observation, RECEIPT_VERSION, SUBJECT_KINDS } from './receipt.js';
import { firstIssue, readUserFile } from './user-file.js';

// Not z.record, which copies: a key such as `__proto__` has to stay for the digest to hold.
const jsonObject = z.custom<JsonObject>(isObject, 'expected an object');

const observationSchema = z.object({
  receipt: z
    .object({
      receipt_version: z.literal(RECEIPT_VERSION),
      server: z.string(),
      saved: z.boolean(),
      transport: z.enum(['http', 'stdio']),
      address: z.string(),
      tool: z.string().optional(),
      resource: z.string().optional(),
      prompt: z.string().optional(),
      arguments: jsonObject,
      answer: jsonObject.optional(),
      input_masked: z.literal(true).optional(),
      dclass: z.enum(['D0', 'D1', 'D2']),
      declared: z.boolean(),
      stable_until: isoTime.nullable(),
      observed_at: isoTime,
      protocol: z.string().nullable(),
      banner: z.object({ lines: z.number(), first: z.string() }).optional(),
      is_error: z.boolean(),
      result_digest: z.string(),
    })
    .refine(
      (receipt) => SUBJECT_KINDS.filter((kind) => kind in receipt).length === 1,
      'expected one of tool, resource and prompt',
    ),
  result: jsonObject,
});

/** Tries a place first: a call may have effects, and cannot be made again for a mistyped path. */
export async function assertWritable(file: string, option: string): Promise<void> {
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile() === false) {
    throw new TrvsError('USAGE_INVALID', `${option} needs a file's name, and ${file} is not a regular file.`);
  }
  await withStaging(file, async (staged) => fs.writeFileSync(staged, ''));
}

export function writeReceiptFile(file: string, observation: Observation): Promise<void> {
  return writeFileAtomic(
    file,
    `${stringifyExact(observation, 2)}
`,
  );
}

/** Reads what `--save` wrote, or `--json` printed. */
export function readReceiptFile(file: string): Observation {
  const text = readUserFile(file, 400, 'MCP_RECEIPT_INVALID');
  try {
    return observationSchema.parse(parseExact(text));
  } catch (error) {
    const problem = error instanceof z.ZodError ? firstIssue(error) : messageOf(error);
    const advice = 'Save one with `trvs mcp call --save FILE`.';
    throw new TrvsError('MCP_RECEIPT_INVALID', `${file} is not a receipt: ${problem}. ${advice}`);
  }
}
