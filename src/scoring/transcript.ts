// What an agent did in a workspace session. The transcript is for people; the trace seals each step of it.
import * as z from 'zod';
import { canonicalJson, sha256 } from '../core/ids.js';
import type { Finding, RunResult, TraceEvent } from './candidate.js';

export const SESSION_RUNNER = 'traaviis.workspace-session.v1';
export const TRANSCRIPT_FILE = 'transcript.json';
export const TRANSCRIPT_VERSION = 'traaviis.transcript.v1';

const MAX_TARGET_CHARACTERS = 200;

export const transcriptSchema = z.strictObject({
  transcript_version: z.literal(TRANSCRIPT_VERSION),
  steps: z.array(
    z.strictObject({
      tool: z.string(),
      arguments: z.record(z.string(), z.union([z.string(), z.number()])),
      result: z.string(),
      is_error: z.boolean(),
    }),
  ),
});

export type TranscriptStep = z.infer<typeof transcriptSchema>['steps'][number];

export function traceEventOf({ tool, arguments: given, result, is_error }: TranscriptStep): TraceEvent {
  return {
    tool,
    target: String(given.command ?? given.path ?? '')
      .slice(0, MAX_TARGET_CHARACTERS)
      .toWellFormed(),
    arguments_sha256: sha256(canonicalJson(given)),
    result_sha256: sha256(result),
    is_error,
  };
}

/** Asks for a session's own workspace to be scored. The session fills in the patch, the trace and the facts. */
export function sessionRun(finding: Finding | null): RunResult {
  return {
    runnerProfile: SESSION_RUNNER,
    agent: { filesystem: 'sandboxed', network: 'none', termination: 'submitted', exit_code: null },
    patch: null,
    finding,
    trace: [],
  };
}
