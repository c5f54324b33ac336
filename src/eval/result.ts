import * as z from 'zod';
import { idPattern } from '../core/ids.js';
import type { Episode } from '../evidence/episode.js';
import { agentFactsSchema, type Usage, usageSchema } from '../scoring/candidate.js';
import { type Receipt, receiptSchema } from '../scoring/receipt.js';
import { CAUSES, type Cause } from './causes.js';

export const resultSchema = z.object({
  /** The task's name. */
  task: z.string(),
  task_id: z.string(),
  /** Counts from 0 within a task. */
  sample: z.int(),
  /** Null when no evidence could be published; `error` then says why. */
  episode_id: z.string().regex(idPattern('episode')).nullable(),
  reward: z.number().nullable(),
  status: receiptSchema.shape.status,
  signals: receiptSchema.shape.verification.nullable(),
  cause: z.enum(CAUSES),
  agent: agentFactsSchema.pick({ termination: true, exit_code: true }).optional(),
  usage: usageSchema.optional(),
  error: z.string().optional(),
});

/** One episode, as a run lists it. */
export type EpisodeResult = z.infer<typeof resultSchema>;
export type Slot = Pick<EpisodeResult, 'task' | 'task_id' | 'sample'>;

/** The one word for why an episode ended as it did. */
export function causeOf({ status, verification, evidence, patch_id, execution_facts }: Receipt): Cause {
  const { termination, exit_code } = execution_facts.agent;
  if (termination === 'outage') return 'outage';
  if (status !== 'ok') return status === 'error' ? 'host_fault' : 'invalid';
  if (verification.tests === 'pass') return 'resolved';
  if (evidence.tests.code === 'timed_out' || termination === 'timed_out') return 'timed_out';
  if (termination === 'over_limit' || (termination === 'exited' && exit_code !== 0)) return 'agent_crashed';
  if (patch_id === null) return 'empty_patch';
  return verification.patch === 'pass' ? 'wrong' : 'did_not_apply';
}

export function resultOf(slot: Slot, receipt: Receipt, usage?: Usage): EpisodeResult {
  const { episode_id, reward, status, verification: signals } = receipt;
  const { termination, exit_code } = receipt.execution_facts.agent;
  const agent = termination === 'not_executed' ? {} : { agent: { termination, exit_code } };
  return {
    ...slot,
    episode_id,
    reward,
    status,
    signals,
    cause: causeOf(receipt),
    ...agent,
    ...(usage && { usage }),
  };
}

/** The result of an episode that has just been played. After an outage, the log's last line says what failed. */
export function resultOfNew(slot: Slot, { receipt, run, attachments }: Episode): EpisodeResult {
  const result = resultOf(slot, receipt, run.usage);
  if (result.cause !== 'outage') return result;
  return { ...result, error: attachments['agent.log']?.trimEnd().split('\n').at(-1) };
}

export function lostResult(slot: Slot, error: string): EpisodeResult {
  return {
    ...slot,
    episode_id: null,
    reward: null,
    status: 'error',
    signals: null,
    cause: 'host_fault',
    error,
  };
}
