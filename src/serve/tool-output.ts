import type { Episode } from '../evidence/episode.js';
import type { StepResult } from '../kernel/substrate.js';

type Receipt = Episode['receipt'];

/** The answer to a tool call, on every wire. */
export interface ToolOutput {
  blocks: { type: 'text'; text: string }[];
  reward: number | null;
  finished: boolean;
  metadata: {
    task_id: string;
    /** These five are null until the episode is finished. */
    episode_id: string | null;
    evidence_member: string | null;
    status: Receipt['status'] | null;
    validity: Receipt['validity'] | null;
    signals: Receipt['verification'] | null;
    /** Only a step has these two. */
    is_error?: boolean;
    out_of_budget?: boolean;
  };
}

/** Code that runs beside the hidden tests chooses how it fails, and could spell them out by that choice. */
const FAILED_RUN: Record<string, string> = {
  tests: 'The tests did not pass.',
  identity: 'A pinned command did not give its output.',
};
const DECIDED_BY_THE_PATCH = ['patch_failed', 'not_editable', 'pinned_path_moved'];

function reasonOf(signal: string, { state, reason, evidence }: Episode['verdicts']['tests']): string {
  return (state === 'fail' && !DECIDED_BY_THE_PATCH.includes(evidence.code) && FAILED_RUN[signal]) || reason;
}

/** A verdict's details and evidence may name hidden tests, and stay with the operator. */
function verdictText({ receipt, verdicts }: Episode): string {
  const outcome =
    receipt.reward === null ? `No reward: the status is ${receipt.status}.` : `Reward: ${receipt.reward}`;
  const lines = Object.entries(verdicts)
    .filter(([, { state }]) => state !== 'not_applicable' || receipt.status === 'invalid')
    .map(([signal, verdict]) => `${signal}: ${verdict.state}. ${reasonOf(signal, verdict)}`);
  return [outcome, ...lines].join('\n').toWellFormed();
}

export function finishedOutput(episode: Episode, member: string): ToolOutput {
  const { task_id, episode_id, status, validity, verification, reward } = episode.receipt;
  return {
    blocks: [{ type: 'text', text: verdictText(episode) }],
    reward,
    finished: true,
    metadata: { task_id, episode_id, evidence_member: member, status, validity, signals: verification },
  };
}

/** `ending` is the episode's result, when this step spent the last of the budget. */
export function stepOutput(taskId: string, step: StepResult, ending?: ToolOutput): ToolOutput {
  const { text, is_error, out_of_budget } = step;
  const unscored = { episode_id: null, evidence_member: null, status: null, validity: null, signals: null };
  return {
    blocks: [{ type: 'text', text }, ...(ending?.blocks ?? [])],
    reward: ending?.reward ?? null,
    finished: ending !== undefined,
    metadata: { task_id: taskId, ...unscored, ...ending?.metadata, is_error, out_of_budget },
  };
}
