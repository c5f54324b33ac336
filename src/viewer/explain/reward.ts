import type { StoredEpisode } from '../../evidence/read.js';
import type { Evidence } from '../../scoring/verdict.js';
import { fullReward, SIGNALS, type Signal, type State, tally } from '../../task/rubric.js';

export interface SignalAccount {
  signal: Signal;
  state: State;
  code: string;
  reason: string;
  details: string[];
  /** Null when the rubric does not weigh the signal. */
  weight: number | null;
  /** Null too when the episode has no reward. */
  earned: number | null;
}

/** One line of the sum. A null amount is "no reward", which is not 0. */
export interface SumLine {
  label: string;
  amount: number | null;
}

export interface RewardAccount {
  full_reward: number;
  signals: SignalAccount[];
  /** From the passing weights, through each cap, to the reward. */
  sum: SumLine[];
}

const WHY_NO_REWARD = {
  error: 'No reward: the host failed, so this episode is left out of every average',
  invalid: 'No reward: the rubric needs a verifier that cannot run',
};

const STATE_VERBS: Record<State, string> = {
  pass: 'passed',
  fail: 'failed',
  not_applicable: 'does not apply',
  error: 'could not be checked',
};

/** What the reason leaves out, since the candidate may read it. */
function namesIn(evidence: Evidence): string[] {
  return ['rewritten', 'canaries', 'moved'].flatMap((kind) => {
    const names = evidence[kind];
    return Array.isArray(names)
      ? `${kind}: ${names.filter((name) => typeof name === 'string').join(', ')}`
      : [];
  });
}

function sumOf({ receipt, task }: StoredEpisode): SumLine[] {
  if (receipt.status !== 'ok') return [{ label: WHY_NO_REWARD[receipt.status], amount: null }];
  const { sum, caps, reward } = tally(task.document.rubric, receipt.verification);
  const capLines = caps.map(({ when, reward_max }) => ({
    label: `At most, because ${when.signal} ${STATE_VERBS[when.state]}`,
    amount: reward_max,
  }));
  const steps = caps.length > 0 ? [{ label: 'Sum of the passing weights', amount: sum }, ...capLines] : [];
  return [...steps, { label: caps.length > 0 ? 'Reward, the least of these' : 'Reward', amount: reward }];
}

export function accountOfReward(episode: StoredEpisode): RewardAccount {
  const { receipt, notes } = episode;
  const { rubric } = episode.task.document;
  const signals = SIGNALS.map((signal): SignalAccount => {
    const state = receipt.verification[signal];
    const weight = rubric.signals[signal]?.weight ?? null;
    return {
      signal,
      state,
      code: receipt.evidence[signal].code,
      reason: notes.reasons[signal],
      details: [...(notes.details[signal] ?? []), ...namesIn(receipt.evidence[signal])],
      weight,
      earned: weight === null || receipt.reward === null ? null : state === 'pass' ? weight : 0,
    };
  });
  return { full_reward: fullReward(rubric), signals, sum: sumOf(episode) };
}
