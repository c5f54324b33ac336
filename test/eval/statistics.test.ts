// The intervals were worked out with SciPy, and pass@k from binomial coefficients in exact integers.
import { expect, test } from 'vitest';
import { compareRuns } from '../../src/eval/compare-runs.js';
import { boundedMean, pairedMean, passAtK } from '../../src/eval/statistics.js';
import { summarize } from '../../src/eval/summary.js';

const near = (value) => expect.closeTo(value, 12);
const repeated = (count, value) => Array(count).fill(value);

/** A run from each task's rewards. */
function runOf(rewards, full_reward = 1) {
  const tasks = Object.keys(rewards).map((id) => ({ name: id.split('@')[0], task_id: id, full_reward }));
  const causeOf = (reward) =>
    reward === null ? 'host_fault' : reward === full_reward ? 'resolved' : 'wrong';
  const episodes = tasks.flatMap(({ task_id }) =>
    rewards[task_id].map((reward) => ({ task_id, reward, cause: causeOf(reward) })),
  );
  return { tasks, episodes };
}

test.each([
  [3, 10, 0.10779126740630102, 0.6032218525388546],
  [0, 10, 0, 0.27753279986288926],
  [10, 10, 0.7224672001371109, 1],
  [81, 263, 0.2552885198782742, 0.3662095769828],
])("%i of %i has Wilson's interval", (right, all, low, high) => {
  const values = [...repeated(right, 1), ...repeated(all - right, 0)];
  expect(boundedMean(values)).toEqual({ value: right / all, low: near(low), high: near(high) });
});

test('pass@k is the unbiased estimate, also where the coefficients would overflow', () => {
  expect(passAtK(200, 13, 10)).toEqual(near(0.4975511147306061));
  expect(passAtK(1000, 3, 100)).toEqual(near(0.27124338767625344));
  expect([passAtK(4, 0, 4), passAtK(4, 3, 2), passAtK(4, 4, 4)]).toEqual([0, 1, 1]);
});

test("a paired difference has Bonett and Price's interval, which ties alone never close", () => {
  const differences = [...repeated(7, 1), -1, ...repeated(13, 0)];
  expect(pairedMean(differences)).toEqual({
    value: 6 / 21,
    low: near(0.013379823768343235),
    high: near(0.5083593066664394),
  });
  expect(pairedMean(repeated(5, 0)).high).toBeGreaterThan(0.3);
});

test('tasks weigh alike, a null is no 0, and a task with no prediction is one', () => {
  const run = runOf(
    { a: [2, 2, 2, 2], b: [2, null, 0], c: [0, 2], d: [0, 0], none: [], lost: [null, null] },
    2,
  );
  expect(summarize(run)).toMatchObject({
    tasks: 6,
    episodes: 13,
    null_rewards: 3,
    unscored_tasks: 1,
    mean_reward: 0.8,
    mean_reward_interval: [near(2 * 0.11762077423264794), near(2 * 0.769275718723987)],
    resolved_rate: 0.4,
    resolved_rate_interval: [near(0.11762077423264794), near(0.769275718723987)],
    causes: { resolved: 6, wrong: 4, host_fault: 3, no_prediction: 1 },
  });
  expect(summarize(run).pass_at_k).toEqual({ 1: 0.4, 2: 0.6 });
});

test('a run of nulls has no figure', () => {
  const summary = summarize(runOf({ a: [null] }));
  expect([summary.mean_reward, summary.resolved_rate_interval, summary.pass_at_k]).toEqual([null, null, {}]);
});

test('runs are paired by task; nulls and changed tasks are incomparable', () => {
  const a = runOf({
    won: [0],
    skipped: [],
    lost: [1],
    tied: [0.1, 0.2],
    faulty: [null],
    'changed@1': [0],
    old: [1],
  });
  const b = runOf({
    won: [1],
    skipped: [1],
    lost: [0],
    tied: [0.15],
    faulty: [1],
    'changed@2': [1],
    added: [1],
  });
  const compared = compareRuns(a, b);
  expect(compared.tasks.map(({ outcome, why }) => why ?? outcome)).toEqual([
    ...['win', 'win', 'loss', 'tie', 'null_reward', 'different_task', 'only_in_a', 'only_in_b'],
  ]);
  expect(compared).toMatchObject({ wins: 2, losses: 1, ties: 1, incomparable: 4, difference: near(0.25) });
  expect(compared.difference_interval).toEqual([near(-0.5514916833797148), near(0.884825016713048)]);
});
