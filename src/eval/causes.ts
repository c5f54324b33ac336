/** The words for why an episode ended as it did. docs/evaluating.md explains each. */
export const CAUSES = [
  'resolved',
  'wrong',
  'did_not_apply',
  'empty_patch',
  'timed_out',
  'agent_crashed',
  'outage',
  'host_fault',
  'invalid',
] as const;
export type Cause = (typeof CAUSES)[number];
