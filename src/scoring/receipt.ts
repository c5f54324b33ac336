import * as z from 'zod';
import { withId } from '../core/documents.js';
import { contentId, idPattern, sha256 } from '../core/ids.js';
import { SANDBOX_KINDS, type SandboxKind } from '../execution/workspace.js';
import { TASK_VERSION } from '../task/document.js';
import { rubricId, SIGNALS, type Signal, STATES, tally, unrunnableSignals } from '../task/rubric.js';
import type { Task } from '../task/task.js';
import type { ToolchainFacts } from '../toolchain/toolchain.js';
import { agentFactsSchema, type RunResult, traceEventSchema } from './candidate.js';
import { evidenceSchema, type Verdict } from './verdict.js';

export const RECEIPT_V1 = 'traaviis.episode-receipt.v1';
const RECEIPT_VERSION = 'traaviis.episode-receipt.v2';

const perSignal = <T extends z.ZodType>(value: T) => z.record(z.enum(SIGNALS), value);

export const receiptSchema = z.strictObject({
  receipt_version: z.enum([RECEIPT_V1, RECEIPT_VERSION]),
  episode_id: z.string().regex(idPattern('episode')),
  task_id: z.string().regex(idPattern('task')),
  reward_id: z.string().regex(idPattern('rew')),
  patch_id: z.string().regex(idPattern('patch')).nullable(),
  finding_id: z.string().regex(idPattern('finding')).nullable(),
  trace_id: z.string().regex(idPattern('trace')),
  trace: z.array(traceEventSchema),
  status: z.enum(['ok', 'error', 'invalid']),
  validity: z.enum(['valid', 'invalid']),
  reward: z.number().nullable(),
  verification: perSignal(z.enum(STATES)),
  evidence: perSignal(evidenceSchema),
  verifier_versions: perSignal(z.string().nullable()),
  execution_facts: z.strictObject({
    runner_profile: z.string(),
    agent: agentFactsSchema,
    sandbox: z.enum(SANDBOX_KINDS),
    toolchain: z.record(z.string(), z.string()),
  }),
});

export type Receipt = z.infer<typeof receiptSchema>;
export type Verdicts = Record<Signal, Verdict>;

/** Where the tests ran. */
export interface HostFacts {
  sandbox: SandboxKind;
  toolchain: ToolchainFacts;
}

export function patchId(patch: Buffer): string {
  return contentId('patch', { patch_version: 'traaviis.patch.v1', sha256: sha256(patch) });
}

export function findingId(finding: NonNullable<RunResult['finding']>): string {
  return contentId('finding', { finding_version: 'traaviis.finding.v1', ...finding });
}

export function mapSignals<T>(value: (signal: Signal) => T): Record<Signal, T> {
  return Object.fromEntries(SIGNALS.map((signal) => [signal, value(signal)])) as Record<Signal, T>;
}

function statusOf(task: Task, verdicts: Verdicts): Receipt['status'] {
  if (unrunnableSignals(task.document.rubric).length > 0) return 'invalid';
  return SIGNALS.some((signal) => verdicts[signal].state === 'error') ? 'error' : 'ok';
}

/** The one receipt builder: scoring and replay both end here. */
export function buildReceipt(task: Task, run: RunResult, verdicts: Verdicts, host: HostFacts): Receipt {
  const { rubric } = task.document;
  const status = statusOf(task, verdicts);
  const verification = mapSignals((signal) => verdicts[signal].state);
  const body: Omit<Receipt, 'episode_id'> = {
    receipt_version: task.document.task_version === TASK_VERSION ? RECEIPT_VERSION : RECEIPT_V1,
    task_id: task.id,
    reward_id: rubricId(rubric),
    patch_id: run.patch && patchId(run.patch),
    finding_id: run.finding && findingId(run.finding),
    trace_id: contentId('trace', {
      trace_version: 'traaviis.trace.v1',
      runner_profile: run.runnerProfile,
      events: run.trace,
    }),
    trace: run.trace,
    status,
    validity: status === 'ok' ? 'valid' : 'invalid',
    reward: status === 'ok' ? tally(rubric, verification).reward : null,
    verification,
    evidence: mapSignals((signal) => verdicts[signal].evidence),
    verifier_versions: task.document.verifiers,
    execution_facts: {
      runner_profile: run.runnerProfile,
      agent: run.agent,
      sandbox: host.sandbox,
      toolchain: host.toolchain,
    },
  };
  return withId('episode', body);
}
