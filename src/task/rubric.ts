import * as z from 'zod';
import { contentId } from '../core/ids.js';

/** What a rubric calls each signal's verifier. The version that runs is the task's to say. */
const VERIFIERS = {
  patch: 'residency.patch.v1',
  tests: 'residency.tests.v1',
  identity: 'residency.identity.v1',
  citations: 'residency.citations.v1',
  finding_completeness: 'residency.finding.v1',
  // Other kinds of subject have these two; on a repository they never apply.
  native: null,
  oracle: null,
} as const;

export type Signal = keyof typeof VERIFIERS;
export const SIGNALS = Object.keys(VERIFIERS) as [Signal, ...Signal[]];

export const STATES = ['pass', 'fail', 'not_applicable', 'error'] as const;
export type State = (typeof STATES)[number];

const amount = z.number().min(0).max(1e6);

export const rubricSchema = z.strictObject({
  reward_spec_version: z.literal('traaviis.reward.v1'),
  substrate_profile: z.string(),
  aggregation: z.literal('terminal'),
  signals: z.partialRecord(z.enum(SIGNALS), z.strictObject({ verifier: z.string(), weight: amount })),
  caps: z.array(
    z.strictObject({
      reward_max: amount,
      when: z.strictObject({ signal: z.enum(SIGNALS), state: z.enum(STATES) }),
    }),
  ),
});

export type Rubric = z.infer<typeof rubricSchema>;

function rubricOf(weights: Partial<Record<Signal, number>>, capsOnFail: [Signal, number][]): Rubric {
  const signals = Object.entries(weights).map(([signal, weight]) => [
    signal,
    { verifier: VERIFIERS[signal as Signal], weight },
  ]);
  return {
    reward_spec_version: 'traaviis.reward.v1',
    substrate_profile: 'residency.repository.v1',
    aggregation: 'terminal',
    signals: Object.fromEntries(signals),
    caps: capsOnFail.map(([signal, reward_max]) => ({ reward_max, when: { signal, state: 'fail' } })),
  };
}

export const BUILT_IN_RUBRICS = {
  resolved: rubricOf({ tests: 1 }, []),
  residency: rubricOf(
    { patch: 0.2, tests: 0.3, identity: 0.15, citations: 0.25, finding_completeness: 0.1 },
    [
      ['patch', 0.25],
      ['citations', 0.25],
      ['tests', 0.4],
    ],
  ),
};

const ids = new WeakMap<Rubric, string>();

export function rubricId(rubric: Rubric): string {
  const id = ids.get(rubric) ?? contentId('rew', rubric);
  ids.set(rubric, id);
  return id;
}

/** The signals that can move the reward, by a weight or by a cap. */
export function requiredSignals(rubric: Rubric): Signal[] {
  return SIGNALS.filter(
    (signal) => rubric.signals[signal] || rubric.caps.some(({ when }) => when.signal === signal),
  );
}

export function weighsFindings(rubric: Rubric): boolean {
  return requiredSignals(rubric).some(
    (signal) => signal === 'citations' || signal === 'finding_completeness',
  );
}

/** The weighted signals whose verifier this release does not have. */
export function unrunnableSignals(rubric: Rubric): Signal[] {
  return SIGNALS.filter(
    (signal) => rubric.signals[signal] && rubric.signals[signal].verifier !== VERIFIERS[signal],
  );
}

function sumOfWeights(rubric: Rubric, signals: Signal[]): number {
  // Rounded, so that 0.1 + 0.2 is 0.3.
  return Number(
    signals.reduce((sum, signal) => sum + (rubric.signals[signal]?.weight ?? 0), 0).toPrecision(12),
  );
}

export function fullReward(rubric: Rubric): number {
  return sumOfWeights(rubric, SIGNALS);
}

/** The sum of the passing signals' weights, lowered to the smallest cap that applies. */
export function tally(
  rubric: Rubric,
  states: Record<Signal, State>,
): { sum: number; caps: Rubric['caps']; reward: number } {
  const sum = sumOfWeights(
    rubric,
    SIGNALS.filter((signal) => states[signal] === 'pass'),
  );
  const caps = rubric.caps.filter(({ when }) => states[when.signal] === when.state);
  return { sum, caps, reward: Math.min(sum, ...caps.map((cap) => cap.reward_max)) };
}
