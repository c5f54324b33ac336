import type { Cause } from '../eval/causes.js';

/** The cause of an episode, or why a sample has none to show. */
export type EpisodeOutcome = Cause | 'no_prediction' | 'damaged';

export const OUTCOME_LABELS: Record<EpisodeOutcome, string> = {
  resolved: 'Resolved',
  wrong: 'Wrong',
  timed_out: 'Timed out',
  did_not_apply: 'Did not apply',
  empty_patch: 'Empty patch',
  agent_crashed: 'Agent crashed',
  no_prediction: 'No prediction',
  outage: 'Outage',
  host_fault: 'Host fault',
  invalid: 'Invalid',
  damaged: 'Damaged',
};

export const OUTCOMES = Object.keys(OUTCOME_LABELS) as EpisodeOutcome[];
