// The one way from a fix to a task, which `add`, `mine` and `import` share.
import fs from 'node:fs';
import path from 'node:path';
import { describeIssue } from '../../core/documents.js';
import { codeOf, TrvsError } from '../../core/errors.js';
import { Remembered } from '../../core/memo.js';
import { LocalPool } from '../../execution/executor.js';
import { openSandbox } from '../../execution/sandbox.js';
import type { SandboxKind } from '../../execution/workspace.js';
import { patchId } from '../../scoring/receipt.js';
import { mention } from '../../scoring/verdict.js';
import { type Draft, Drafter } from '../draft.js';
import { taskRefused } from '../prove.js';
import { type SourceTask, sourceSchema } from '../source-schema.js';
import type { Fix } from './fix.js';
import type { Project, ProjectOptions } from './project.js';
import { StagedSource } from './staged-source.js';
import {
  builtFiles,
  commandFor,
  type EntryOptions,
  entryOf,
  type TaskEntry,
  writeTaskFiles,
} from './task-entry.js';
import { firstGuess, type Test, type Trial, type TrialOptions, tryTask } from './trial.js';

export interface ImportOptions extends ProjectOptions, EntryOptions, TrialOptions {
  sandbox?: SandboxKind;
  jobs?: number;
}

/** A task as the commands report it. */
export interface AddedTask extends Test {
  name: string;
  measured_seconds: number;
  hidden: string[];
  solution: string[];
  dependencies: string[];
  toolchain: string[];
  expected: number;
  targets: string[];
  excused: string[];
  warnings: string[];
}

/** A fix that proved to be a task. Its files wait in the stage. */
export interface Proved {
  entry: TaskEntry;
  summary: AddedTask;
}

function checked(entry: TaskEntry): SourceTask {
  const parsed = sourceSchema.shape.tasks.element.safeParse(entry);
  if (parsed.success) return parsed.data;
  throw new TrvsError('USAGE_INVALID', `${parsed.error.issues.map(describeIssue).join('; ')}.`);
}

function assertMayBeTask({ name, objective, tests, solution }: Fix): void {
  if (solution.length === 0) {
    const changed = mention(tests.map((change) => change.path));
    const advice = 'If one of them is the fix, name the tests with --tests and the source with --editable.';
    throw taskRefused(name, `it changes only tests and their configuration: ${changed}. ${advice}`);
  }
  if (objective.trim() === '') throw taskRefused(name, 'it has no message to be the objective.');
}

function warningsOf(fix: Fix, project: Project, { leak, dropped, proven }: Trial): string[] {
  const about = (what: string, files: string[]): string[] =>
    files.length > 0 ? [`${what}: ${mention(files)}.`] : [];
  const strays = project.dependencies.flatMap(({ leftOut }) => leftOut);
  return [
    ...(fix.check?.(proven) ?? []),
    ...(leak ? [`pack will refuse it: ${leak}`] : []),
    ...about('dropped from the solution, as not editable', dropped),
    ...about('taken from the checkout, as built there', builtFiles(fix, project)),
    ...[...fix.subject.leftOut].map(([file, problem]) => `${file} ${problem}, and is left out.`),
    ...about('left out, as symlinks that lead outside the repository', strays),
  ];
}

function summaryOf(fix: Fix, project: Project, trial: Trial): AddedTask {
  const { expected = [], targets = [], excused = [] } = trial.proven.document.tests[0] ?? {};
  return {
    name: fix.name,
    ...trial.test,
    measured_seconds: trial.milliseconds / 1000,
    hidden: fix.tests.map((change) => change.path),
    solution: fix.solution.map((change) => change.path),
    dependencies: project.dependencies.map(({ at }) => at),
    toolchain: project.toolchain,
    expected: expected.length,
    targets,
    excused,
    warnings: warningsOf(fix, project, trial),
  };
}

export class Importer {
  /** Each trial has a drafter to itself, so it can delete its own layers and leave the dependencies' to the next. */
  private readonly idleDrafters: Drafter[] = [];

  constructor(
    readonly source: StagedSource,
    readonly pool: LocalPool,
    private readonly options: ImportOptions,
  ) {}

  /** Throws TASK_REFUSED for a fix that is no task. With `remember`, the same refusal is not worked out twice. */
  async prove(fix: Fix, project: Project, remember = false): Promise<Proved> {
    assertMayBeTask(fix);
    const guess = firstGuess(commandFor(fix, project), this.options);
    const places = {
      folder: this.source.reserveFolder(fix.name),
      dependencies: Object.fromEntries(project.dependencies.map((one) => [one.at, this.source.store(one)])),
    };
    const entryWith = (test: Test): TaskEntry => entryOf(fix, project, places, [test], this.options);
    const given = checked(entryWith(guess));
    try {
      writeTaskFiles(path.join(this.source.stage, places.folder), fix, project);
      const trial = await this.withDraft(given, (draft) =>
        remember ? this.tryOnce(draft) : tryTask(draft, this.pool, this.options),
      );
      return { entry: entryWith(trial.test), summary: summaryOf(fix, project, trial) };
    } catch (error) {
      this.source.drop(places.folder);
      throw error;
    }
  }

  private async withDraft(given: SourceTask, work: (draft: Draft) => Promise<Trial>): Promise<Trial> {
    const { stage } = this.source;
    const drafter =
      this.idleDrafters.pop() ??
      new Drafter({ folder: stage, mode: 'one-shot' }, fs.mkdtempSync(path.join(stage, 'layers-')));
    const draft = await drafter.draft(given);
    try {
      return await work(draft);
    } finally {
      for (const layer of [draft.task.subject, draft.task.hidden])
        if (layer) fs.rmSync(layer.file, { force: true });
      this.idleDrafters.push(drafter);
    }
  }

  private async tryOnce(draft: Draft): Promise<Trial> {
    const { task, solution, source } = draft;
    const inputs = [task.id, patchId(solution), task.toolchain().facts, this.pool.sandboxKind];
    const refusal = new Remembered('proof', ['refused', ...inputs, this.options.report ?? null]);
    const known = refusal.read();
    if (known) throw taskRefused(source.name, known.toString());
    return tryTask(draft, this.pool, this.options).catch(async (error: TrvsError) => {
      if (codeOf(error) === 'TASK_REFUSED') await refusal.write(String(error.detail.reason));
      throw error;
    });
  }
}

/** Runs `work` on an environment's folder, saves the tasks that it kept, and leaves nothing else behind. */
export async function withImporter<T>(
  folder: string,
  repositories: string,
  options: ImportOptions,
  work: (importer: Importer) => Promise<T>,
): Promise<T> {
  const source = new StagedSource(folder);
  try {
    const sandbox = await openSandbox(options.sandbox, [source.folder, source.stage, repositories]);
    const pool = new LocalPool(sandbox, options.jobs);
    return await work(new Importer(source, pool, options)).finally(() => pool.close());
  } finally {
    await source.save().finally(source.discard);
  }
}
