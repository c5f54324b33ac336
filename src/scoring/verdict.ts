import * as z from 'zod';
import type { State } from '../task/rubric.js';

export const evidenceSchema = z.object({ code: z.string() }).catchall(z.json());

/** A reason code, and the facts behind it. Sealed, so it holds only what repeats from run to run. */
export type Evidence = z.infer<typeof evidenceSchema>;

export interface Verdict {
  state: State;
  evidence: Evidence;
  /** One sentence that the candidate may read: it gives away nothing hidden and no host path. Not sealed. */
  reason: string;
  /** More lines for the operator, which may name hidden tests. Not sealed, and never sent to the candidate. */
  details?: string[];
}

export interface Examination {
  verdict: Verdict;
  log?: string;
}

type Facts = Record<string, z.core.util.JSONType>;

function verdictMaker(
  state: State,
): (code: string, reason: string, facts?: Facts, details?: string[]) => Verdict {
  return (code, reason, facts = {}, details = []) => ({
    state,
    evidence: { ...facts, code },
    reason,
    details,
  });
}

export const passed = verdictMaker('pass');
export const failed = verdictMaker('fail');
export const notApplicable = verdictMaker('not_applicable');

/** The candidate is told the error's code alone, since its cause may name a host or a path. */
export function hostFault(cause: string, errorCode?: string): Verdict {
  return verdictMaker('error')(
    'host_fault',
    `The host could not run this check${errorCode ? ` (${errorCode})` : ''}. That says nothing of the candidate.`,
    {},
    [cause],
  );
}

const MAX_SEALED_NAMES = 40;

/** A list that is short enough to seal: its start, and how long it is. */
export function sealedList(name: string, items: string[]): Facts {
  return items.length === 0
    ? {}
    : { [name]: items.slice(0, MAX_SEALED_NAMES), [`${name}_count`]: items.length };
}

export function mention(items: string[]): string {
  return items.slice(0, 5).join(', ') + (items.length > 5 ? ` and ${items.length - 5} more` : '');
}
