// The figures behind the overview's charts. The summary is the one that `trvs score` prints.
import {
  largestReward,
  type RunResults,
  type Summary,
  type TaskTally,
  tallyOf,
  taskResolvedRate,
} from '../eval/summary.js';
import type { EpisodeOutcome } from './outcome.js';
import type { Row, Table } from './table.js';

export const MAX_TASKS = 500;
const MAX_FAILURES = 40;
const MAX_BINS = 10;
const MAX_MOMENTS = 40;
const LEAST_EPISODES_A_MOMENT = 5;

/** One attempt at a task. Equal attempts share an episode, and one whose evidence was lost has none. */
export type Sample = Pick<Row, 'task' | 'task_id' | 'outcome' | 'code' | 'reward' | 'usage'> & {
  id?: string;
};

export interface Bin {
  label: string;
  /** The table's `reward` filter for these samples. */
  filter: string;
  count: number;
}

export interface Moment {
  at: number;
  reward: number;
  episodes: number;
}

export interface Failure {
  outcome: EpisodeOutcome;
  /** Empty when there is no episode to look at. */
  code: string;
  count: number;
}

export interface TaskResult {
  task: string;
  task_id: string;
  samples: number;
  resolved_rate: number | null;
  outcomes: Partial<Record<EpisodeOutcome, number>>;
}

export interface Overview {
  summary: Summary;
  complete: boolean;
  /** Unlike the summary's count, this holds damaged episodes whose task is unknown. */
  samples: number;
  damaged: number;
  /** Episodes in the folder that its latest run does not list. */
  outside: number;
  top_reward: number;
  distribution: Bin[];
  timeline: Moment[];
  failures: Failure[];
  tasks: TaskResult[];
}

/** A bar for each reward while they are few, and ranges after that. Null is never in a range. */
function distributionOf(samples: Sample[], top: number): Bin[] {
  const counts = new Map<number | null, number>([
    [0, 0],
    [top, 0],
  ]);
  for (const { reward } of samples) counts.set(reward, (counts.get(reward) ?? 0) + 1);
  const rewards = [...counts.keys()].filter((reward) => reward !== null).sort((a, b) => a - b);
  const groups = new Map<number, number[]>();
  for (const reward of rewards) {
    const start =
      rewards.length <= MAX_BINS ? reward : (Math.floor((MAX_BINS * reward) / top + 1e-9) * top) / MAX_BINS;
    groups.set(start, [...(groups.get(start) ?? []), reward]);
  }
  const bins = [...groups.values()].map((group) => ({
    label: `${Number(group[0]?.toPrecision(3))}${group.length > 1 ? '+' : ''}`,
    filter: group.length > 1 ? `${group[0]}..${group.at(-1)}` : String(group[0]),
    count: group.reduce((sum, reward) => sum + (counts.get(reward) ?? 0), 0),
  }));
  const nulls = counts.get(null);
  return nulls ? [...bins, { label: 'none', filter: 'none', count: nulls }] : bins;
}

/** Each moment is the mean of an equal share of the episodes, so a pause in the work leaves no hole. */
function timelineOf(table: Table): Moment[] {
  const rows = table
    .inOrder('time', true)
    .filter(({ reward, samples }) => reward !== null && samples > 0)
    .reverse();
  const length = Math.min(
    MAX_MOMENTS,
    rows.length,
    Math.max(4, Math.floor(rows.length / LEAST_EPISODES_A_MOMENT)),
  );
  return Array.from({ length }, (_, index) => {
    const share = rows.slice(
      Math.floor((index * rows.length) / length),
      Math.floor(((index + 1) * rows.length) / length),
    );
    const total = (value: (row: Row) => number): number => share.reduce((sum, row) => sum + value(row), 0);
    const reward = total((row) => (row.reward as number) * row.samples) / total((row) => row.samples);
    return { at: share.at(-1)?.at as number, reward, episodes: share.length };
  });
}

function failuresOf(samples: Sample[], unattempted: number): Failure[] {
  const failures = new Map<string, Failure>();
  if (unattempted > 0) failures.set('', { outcome: 'no_prediction', code: '', count: unattempted });
  for (const { outcome, code } of samples) {
    if (outcome === 'resolved') continue;
    const failure = failures.get(outcome + code) ?? { outcome, code, count: 0 };
    failure.count++;
    failures.set(outcome + code, failure);
  }
  return [...failures.values()].sort((a, b) => b.count - a.count).slice(0, MAX_FAILURES);
}

function taskResults(tallies: TaskTally[], all: Sample[]): TaskResult[] {
  const results = new Map<string, TaskResult>();
  for (const tally of tallies) {
    const { name, task_id, samples } = tally;
    results.set(task_id, {
      task: name,
      task_id,
      samples,
      resolved_rate: taskResolvedRate(tally),
      outcomes: samples ? {} : { no_prediction: 1 },
    });
  }
  for (const { task_id, outcome } of all) {
    const outcomes = results.get(task_id)?.outcomes ?? {};
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
  const rank = ({ resolved_rate }: TaskResult): number => resolved_rate ?? 2;
  return [...results.values()]
    .sort((a, b) => rank(a) - rank(b) || (a.task < b.task ? -1 : 1))
    .slice(0, MAX_TASKS);
}

export function overviewOf(run: RunResults, samples: Sample[], table: Table, complete: boolean): Overview {
  const tally = tallyOf(run);
  const summary = tally.summary();
  const top = largestReward(run.tasks) || 1;
  return {
    summary,
    complete,
    samples: samples.length,
    damaged: table.rows.filter(({ outcome }) => outcome === 'damaged').length,
    outside: table.rows.filter((row) => row.samples === 0 && row.outcome !== 'damaged').length,
    top_reward: top,
    distribution: distributionOf(samples, top),
    timeline: timelineOf(table),
    failures: failuresOf(samples, summary.causes.no_prediction),
    tasks: taskResults([...tally.tasks.values()], samples),
  };
}
