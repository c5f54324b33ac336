import { compareRuns, type RunComparison, type TaskComparison } from '../eval/compare-runs.js';
import { MAX_TASKS } from './overview.js';
import type { Snapshot } from './snapshot.js';

/** What `trvs compare` says, with the tasks that moved most first, and each task's id in either run. */
export interface Comparison extends RunComparison {
  tasks: (TaskComparison & { a_id?: string; b_id?: string })[];
}

export function comparisonOf(a: Snapshot, b: Snapshot): Comparison {
  const comparison = compareRuns(a.run, b.run);
  const [aIds, bIds] = [a, b].map(
    ({ run }) => new Map(run.tasks.map(({ name, task_id }) => [name, task_id])),
  );
  // A task is paired by its id first, and B may know it under another name.
  const inB = new Set(b.run.tasks.map(({ task_id }) => task_id));
  const idsOf = (name: string): { a_id?: string; b_id?: string } => {
    const a_id = aIds?.get(name);
    return { a_id, b_id: a_id !== undefined && inB.has(a_id) ? a_id : bIds?.get(name) };
  };
  const move = (task: TaskComparison): number => (task.why ? -1 : Math.abs(Number(task.b) - Number(task.a)));
  const tasks = comparison.tasks
    .toSorted((one, other) => move(other) - move(one) || (one.task < other.task ? -1 : 1))
    .slice(0, MAX_TASKS)
    .map((task) => ({ ...task, ...idsOf(task.task) }));
  return { ...comparison, tasks };
}
