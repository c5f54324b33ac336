import { rubricId } from '../task/rubric.js';
import type { Task } from '../task/task.js';
import type { Bundle } from './format.js';

export interface TaskSummary {
  name: string;
  task_id: string;
  snapshot_id: string;
  reward_id: string;
  /** What its commands were seen to end in, such as `tape 5.9.0`. */
  runners: string[];
  expected: number;
  targets: number;
  cases: number;
  excused: string[];
  /** Tests whose names change from run to run. They are expected by their number. */
  renamed: number;
}

export interface PackageSummary {
  name: string;
  env_id: string;
  bundle_id: string;
  tasks: TaskSummary[];
}

/** `tasks` are in the bundle's order. */
export function describePackage(bundle: Bundle, tasks: Task[]): PackageSummary {
  return {
    name: bundle.name,
    env_id: bundle.environment.env_id,
    bundle_id: bundle.bundle_id,
    tasks: tasks.map(({ id, document, tests }, index) => ({
      name: bundle.tasks[index]?.name ?? '',
      task_id: id,
      snapshot_id: document.subject,
      reward_id: rubricId(document.rubric),
      expected: tests.flatMap(({ expected }) => expected).length,
      targets: document.tests.flatMap(({ targets }) => targets).length,
      runners: tests.flatMap(({ runner }) => (runner ? [runner.name, runner.version].join(' ').trim() : [])),
      cases: document.cases.length,
      renamed: document.tests.reduce((sum, { renamed }) => sum + renamed, 0),
      excused: document.tests.flatMap(({ excused }) => excused),
    })),
  };
}
