import { pairedMean } from './statistics.js';
import {
  intervalOf,
  largestReward,
  type RunResults,
  type TaskTally,
  tallyOf,
  taskReward,
} from './summary.js';

// Means of equal rewards may differ by rounding alone.
const TIE = 1e-9;

export interface TaskComparison {
  task: string;
  /** Mean rewards. */
  a: number | null;
  b: number | null;
  /** B's, against A. */
  outcome: 'win' | 'loss' | 'tie' | 'incomparable';
  why?: 'null_reward' | 'different_task' | 'only_in_a' | 'only_in_b';
}

export interface RunComparison {
  kind: 'runs';
  comparable: boolean;
  wins: number;
  losses: number;
  ties: number;
  incomparable: number;
  /** B's mean reward less A's, over the tasks that can be compared. */
  difference: number | null;
  difference_interval: [number, number] | null;
  tasks: TaskComparison[];
}

function compareTask(first: TaskTally | undefined, second: TaskTally | undefined): TaskComparison {
  const [a, b] = [first ? taskReward(first) : null, second ? taskReward(second) : null];
  const row = { task: (first ?? second)?.name as string, a, b };
  if (!first || !second) return { ...row, outcome: 'incomparable', why: first ? 'only_in_a' : 'only_in_b' };
  if (first.task_id !== second.task_id) return { ...row, outcome: 'incomparable', why: 'different_task' };
  if (a === null || b === null) return { ...row, outcome: 'incomparable', why: 'null_reward' };
  return { ...row, outcome: Math.abs(b - a) < TIE ? 'tie' : b > a ? 'win' : 'loss' };
}

/** Each run's tasks. One that was only proved again, as an older package's are, goes by its later id in both. */
function byLatestId(...runs: RunResults[]): Map<string, TaskTally>[] {
  const tasks = runs.flatMap((run) => run.tasks);
  const later = new Map(
    tasks.flatMap(({ task_id, former_ids = [] }) => former_ids.map((id) => [id, task_id])),
  );
  return runs.map((run) => {
    const tallies = [...tallyOf(run).tasks.values()].map((task) => ({
      ...task,
      task_id: later.get(task.task_id) ?? task.task_id,
    }));
    return new Map(tallies.map((task) => [task.task_id, task]));
  });
}

/** Pairs tasks by id. A name that both runs have under different ids is a task that has changed. */
export function compareRuns(a: RunResults, b: RunResults): RunComparison {
  const [first, second] = byLatestId(a, b) as [Map<string, TaskTally>, Map<string, TaskTally>];
  const unpaired = new Set([...second.values()].filter(({ task_id }) => !first.has(task_id)));
  const byName = new Map([...unpaired].map((task) => [task.name, task]));
  const tasks = [...first.values()].map((task) => {
    const other = second.get(task.task_id) ?? byName.get(task.name);
    if (other) unpaired.delete(other);
    return compareTask(task, other);
  });
  for (const task of unpaired) tasks.push(compareTask(undefined, task));

  const count = (outcome: TaskComparison['outcome']): number =>
    tasks.filter((task) => task.outcome === outcome).length;
  const differences = tasks.flatMap((task) => (task.why ? [] : (task.b as number) - (task.a as number)));
  const estimate = pairedMean(
    differences,
    largestReward(a.tasks.filter(({ task_id }) => second.has(task_id))),
  );
  return {
    kind: 'runs',
    comparable: estimate !== null,
    wins: count('win'),
    losses: count('loss'),
    ties: count('tie'),
    incomparable: count('incomparable'),
    difference: estimate?.value ?? null,
    difference_interval: intervalOf(estimate),
    tasks,
  };
}
