import path from 'node:path';
import { writeFileAtomic } from '../core/atomic.js';
import { sha256 } from '../core/ids.js';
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

/** SWE-bench's summary files, one for each model. As there, a model's last prediction for a task wins. */
export class SwebenchReport {
  /** By model, the sample that stands for each task. */
  private readonly samples = new Map<string, Map<string, number>>();
  private readonly causes = new Map<string, Cause>();

  constructor(private readonly tasks: string[]) {}

  expect(task: string, sample: number, model: string | undefined): void {
    const name = model || 'model';
    this.samples.set(name, (this.samples.get(name) ?? new Map()).set(task, sample));
  }

  add({ task, sample, cause }: EpisodeResult): void {
    this.causes.set(`${sample} ${task}`, cause);
  }

  /** Writes `<model>.<run id>.json`, where the run id is the output folder's name. */
  async write(output: string): Promise<string[]> {
    const run = namePart(path.basename(path.resolve(output)));
    const files = new Set<string>();
    for (const [model, samples] of this.samples) {
      const fileAs = (name: string): string => path.join(output, `${name}.${run}.json`);
      const own = fileAs(namePart(model));
      const file = files.has(own) ? fileAs(`${namePart(model)}-${sha256(model).slice(0, 8)}`) : own;
      files.add(file);
      const causeOf = (task: string): Cause | undefined => this.causes.get(`${samples.get(task)} ${task}`);
      await writeFileAtomic(file, `${JSON.stringify(this.document(causeOf), null, 4)}\n`);
    }
    return [...files];
  }

  private document(causeOf: (task: string) => Cause | undefined): object {
    const tasks = this.tasks.toSorted();
    const having = (causes: readonly Cause[]): string[] =>
      tasks.filter((task) => causes.includes(causeOf(task) as Cause));
    const groups = Object.entries(GROUPS).map(([name, causes]) => ({ name, ids: having(causes) }));
    return {
      total_instances: tasks.length,
      ...Object.fromEntries(groups.map(({ name, ids }) => [`${name}_instances`, ids.length])),
      ...Object.fromEntries(groups.map(({ name, ids }) => [`${name}_ids`, ids])),
      incomplete_ids: tasks.filter((task) => !causeOf(task)),
      failure_reasons: Object.fromEntries(having(GROUPS.infra_failure).map((task) => [task, causeOf(task)])),
      schema_version: 2,
    };
  }
}
