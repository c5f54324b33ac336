import { plural, printableLine } from '../core/text.js';
import type { PackageSummary, TaskSummary } from '../package/summary.js';

function taskLines(task: TaskSummary): string[] {
  const cases = task.cases > 0 ? `, ${plural(task.cases, 'case')}` : '';
  return [
    `${task.name}: ${plural(task.expected, 'expected test')}, ${plural(task.targets, 'target')}${cases}`,
    ...[task.task_id, task.snapshot_id, task.reward_id].map((id) => `  ${id}`),
    ...(task.renamed > 0
      ? [`  and ${plural(task.renamed, 'test')} with a name that changes from run to run`]
      : []),
    ...task.excused.map((name) => `  excused: ${printableLine(name)}`),
  ];
}

export function packageLines(summary: PackageSummary): string[] {
  return [...summary.tasks.flatMap(taskLines), summary.env_id, summary.bundle_id];
}
