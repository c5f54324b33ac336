// What an agent leaves beside its work. The trace seals each file, so two samples with one patch each keep their own.
import * as z from 'zod';
import { sha256 } from '../core/ids.js';
import type { RunResult, TraceEvent } from './candidate.js';

export const CONVERSATION_FILE = 'conversation.json';
const AGENT_FILE_PREFIX = 'agent-file.';
const MAX_NAME_BYTES = 255;

export const keptFileSchema = z.strictObject({
  event: z.literal('file_kept'),
  name: z.string().regex(/^(conversation\.json|agent-file\.[^/\0]+)$/),
  sha256: z.string(),
});

export function isKeptFile({ event }: TraceEvent): boolean {
  return event === 'file_kept';
}

/** An episode has no folders, so a path becomes one name. There is none for a path that is too long. */
export function keptNameOf(path: string): string | undefined {
  if (path === CONVERSATION_FILE) return path;
  const name = AGENT_FILE_PREFIX + path.replace(/[%/]/g, encodeURIComponent);
  return Buffer.byteLength(name) <= MAX_NAME_BYTES ? name : undefined;
}

export function withKeptFiles(run: RunResult, files: Record<string, Buffer>): RunResult {
  const events = Object.entries(files).map(([name, bytes]) => ({
    event: 'file_kept',
    name,
    sha256: sha256(bytes),
  }));
  return { ...run, trace: [...run.trace, ...events], keptFiles: files };
}
