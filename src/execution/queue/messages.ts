// What passes through Redis. What to run, and under which limits, is in the worker's own copy of the package.
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { pack, unpack } from 'msgpackr/pack';
import * as z from 'zod';
import { describeIssue } from '../../core/documents.js';
import { messageOf, TrvsError } from '../../core/errors.js';
import { GiB, KiB } from '../../core/sizes.js';
import { pathProblem } from '../../tree/files.js';

export const KEY_PREFIX = 'trvs';
/** How long an order or a reply stays in Redis once nobody asks for it. */
export const KEY_LIFE_MS = 30_000;

export const orderKey = (id: string): string => `${KEY_PREFIX}:order:${id}`;
export const repliesKey = (front: string): string => `${KEY_PREFIX}:replies:${front}`;

const COMPRESS_ABOVE = 64 * KiB;
const GZIP_START = 0x1f;

const bytes = z.instanceof(Buffer);
const texts = z.record(z.string(), z.string());
const workspacePath = z.string().refine((text) => !pathProblem(text), 'is no path inside the workspace');

/** BullMQ's job says who waits, and which workers have failed. The order lies under its own key, which can expire. */
export const ticketSchema = z.object({ front: z.uuid(), failedOn: z.array(z.string()) });

export const orderSchema = z.object({
  taskId: z.string(),
  check: z.enum(['tests', 'engines']),
  facts: texts,
  changes: z.array(
    z.object({
      path: workspacePath,
      content: z.object({ mode: z.enum(['file', 'executable', 'symlink']), bytes }).nullable(),
    }),
  ),
});

/** A worker runs a whole check, so that the host which saw a failure is the one that rules on it. */
const resultSchema = z.object({
  verdict: z.object({
    state: z.enum(['pass', 'fail']),
    evidence: z.object({ code: z.string() }).catchall(z.json()),
    reason: z.string(),
    details: z.array(z.string()).optional(),
  }),
  log: z.string().optional(),
});

export const replySchema = z.union([
  z.object({ id: z.string(), result: resultSchema }),
  // The fault is null when the worker has failed at this job before, and leaves it to another.
  z.object({ id: z.string(), worker: z.string(), fault: z.string().nullable() }),
]);

export type Order = z.infer<typeof orderSchema>;
export type OrderResult = z.infer<typeof resultSchema>;
export type Reply = z.infer<typeof replySchema>;

export async function encode(message: object): Promise<Buffer> {
  const packed = pack(message);
  return packed.length > COMPRESS_ABOVE ? promisify(zlib.gzip)(packed, { level: 1 }) : packed;
}

export async function decode<T>(message: Buffer, schema: z.ZodType<T>): Promise<T> {
  try {
    const packed =
      message[0] === GZIP_START ? await promisify(zlib.gunzip)(message, { maxOutputLength: GiB }) : message;
    const parsed = schema.safeParse(unpack(packed));
    if (!parsed.success) throw new Error(describeIssue(parsed.error.issues[0] as z.core.$ZodIssue));
    return parsed.data;
  } catch (error) {
    throw new TrvsError(
      'QUEUE_MESSAGE_INVALID',
      `A message on the queue is not as trvs writes it: ${messageOf(error)}. Check what else writes to this Redis.`,
    );
  }
}
