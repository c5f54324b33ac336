import path from 'node:path';
import { writeFileAtomic } from '../core/atomic.js';
import { CAUSES, type Cause } from './causes.js';
import type { EpisodeResult } from './result.js';

const MAX_NAME_PART = 100;

// SWE-bench counts a patch that did not apply, and a timeout, as errors.
const GROUPS = {
  submitted: CAUSES,
  completed: ['resolved', 'wrong'],
  resolved: ['resolved'],
  unresolved: ['wrong'],
  infra_failure: ['host_fault', 'invalid'],
  ambiguous_failure: [],
  empty_patch: ['empty_patch'],
  error: ['did_not_apply', 'timed_out', 'host_fault', 'invalid'],
} satisfies Record<string, readonly Cause[]>;

function namePart(text: string): string {
  return text
    .replaceAll('/', '__')
    .replace(/^\.|[^\w.@+=:-]/g, '_')
    .slice(-MAX_NAME_PART);
}

/** SWE-bench's summary file. It has one result for a task, and as there the last prediction wins. */
export class SwebenchReport {
  private readonly causes = new Map<string, Cause>();

  constructor(private readonly tasks: string[]) {}

  add({ task, cause }: EpisodeResult): void {
    this.causes.set(task, cause);
  }

  /** Writes `<model>.<run id>.json`, where the run id is the output folder's name. */
  async write(output: string, model: string | undefined): Promise<string> {
    const name = `${namePart(model || 'model')}.${namePart(path.basename(path.resolve(output)))}.json`;
    const file = path.join(output, name);
    await writeFileAtomic(file, `${JSON.stringify(this.document(), null, 4)}\n`);
    return file;
  }

  private document(): object {
    const tasks = this.tasks.toSorted();
    const having = (causes: readonly Cause[]): string[] =>
      tasks.filter((task) => causes.includes(this.causes.get(task) as Cause));
    const groups = Object.entries(GROUPS).map(([name, causes]) => ({ name, ids: having(causes) }));
    return {
      total_instances: tasks.length,
      ...Object.fromEntries(groups.map(({ name, ids }) => [`${name}_instances`, ids.length])),
      ...Object.fromEntries(groups.map(({ name, ids }) => [`${name}_ids`, ids])),
      incomplete_ids: tasks.filter((task) => !this.causes.has(task)),
      failure_reasons: Object.fromEntries(
        having(GROUPS.infra_failure).map((task) => [task, this.causes.get(task)]),
      ),
      schema_version: 2,
    };
  }
}
