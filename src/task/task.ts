import path from 'node:path';
import * as z from 'zod';
import { idPattern } from '../core/ids.js';
import type { Job } from '../execution/executor.js';
import type { Command } from '../execution/workspace.js';
import { type EditableTask, editableRule } from '../scoring/v1/editable.js';
import { resolveToolchain, type Toolchain } from '../toolchain/host/resolve.js';
import { type Change, type ListedTree, pathProblem, stackTrees } from '../tree/files.js';
import { Layer } from '../tree/layer.js';
import { rubricSchema } from './rubric.js';

export const TASK_VERSION = 'traaviis.task.v1';
export const REPORT_FORMATS = ['tap', 'junit', 'exit-code'] as const;
export const MAX_TIMEOUT_SECONDS = 86_400;

const snapshotId = z.string().regex(idPattern('snap'));
const workspacePath = z.string().refine((text) => !pathProblem(text), 'is no path inside the workspace');
const command = { run: z.array(z.string()).min(1), timeout: z.number().positive().max(MAX_TIMEOUT_SECONDS) };
const count = z.int().positive();

const testCommandSchema = z.strictObject({
  ...command,
  report: z.enum(REPORT_FORMATS),
  /** The tests that passed in every proof with the solution. */
  expected: z.array(z.string()),
  /** Those of them that never passed without it. */
  targets: z.array(z.string()),
  /** Tests that were unsteady, or failed even with the solution. */
  excused: z.array(z.string()),
  /** How many more tests passed in every proof, under names that change from run to run. */
  renamed: z.int().min(0),
  /** The kinds of check on the runner that held in every proof; null to run the command with no guard. */
  canaries: z.array(z.string()).nullable(),
});

/** What an agent may spend in an interactive episode. The times are seconds that its commands run. */
const budgetSchema = z.strictObject({
  steps: count,
  time: z.number().positive(),
  step_timeout: command.timeout,
});

export type Budget = z.infer<typeof budgetSchema>;
export const DEFAULT_BUDGET: Budget = { steps: 200, time: 3600, step_timeout: 300 };

export const taskSchema = z.strictObject({
  task_version: z.literal(TASK_VERSION),
  task_id: z.string().regex(idPattern('task')),
  substrate_profile: z.string(),
  objective: z.string(),
  subject: snapshotId,
  dependencies: z.array(z.strictObject({ path: workspacePath, snapshot: snapshotId })),
  hidden: snapshotId.nullable(),
  hidden_deletes: z.array(workspacePath),
  editable: z.array(z.string()).nullable(),
  /** Test files that no run may write to. */
  watched: z.array(workspacePath),
  show: z.array(workspacePath),
  tests: z.array(testCommandSchema),
  cases: z.array(z.strictObject({ ...command, stdin: z.string(), stdout: z.string(), exit_code: z.int() })),
  pinned_paths: z.array(workspacePath),
  pinned_engines: z.array(z.strictObject({ ...command, stdout_sha256: z.string() })),
  must_cite: z.array(z.strictObject({ path: workspacePath, start_line: count, end_line: count })),
  env: z.record(z.string(), z.string()),
  limits: z.strictObject({ memory: count, processes: count, output: count, disk: count }),
  rubric: rubricSchema,
  /** Only in an interactive task. */
  budget: budgetSchema.optional(),
});

export type TaskDocument = z.infer<typeof taskSchema>;
export type TestCommand = z.infer<typeof testCommandSchema>;

/** Where a task's files and programs lie on this host. None of it enters an id. */
export interface TaskPlace {
  /** The stored document. */
  file: string;
  layerFolder: string;
  toolchainHints: string[];
}

const NO_FILES = stackTrees([]);

/** A task's sealed document, joined to its layers and its toolchain. */
export class Task {
  readonly subject: Layer;
  readonly dependencies: Layer[];
  readonly hidden: Layer | null;
  private resolved: Toolchain | undefined;
  // Weak, because the rule holds the trees' indexes, and a package may have thousands of those.
  private rule: WeakRef<(change: Change) => boolean> | undefined;

  constructor(
    readonly document: TaskDocument,
    readonly place: TaskPlace,
  ) {
    const layer = (id: string): Layer => new Layer(id, path.resolve(place.layerFolder));
    this.subject = layer(document.subject);
    this.dependencies = document.dependencies.map(({ snapshot }) => layer(snapshot));
    this.hidden = document.hidden === null ? null : layer(document.hidden);
  }

  get id(): string {
    return this.document.task_id;
  }

  /** What an agent may see, the top one first. */
  get visibleLayers(): Layer[] {
    return [...this.dependencies, this.subject];
  }

  get layers(): Layer[] {
    return this.hidden ? [this.hidden, ...this.visibleLayers] : this.visibleLayers;
  }

  get commandLines(): string[][] {
    const { tests, cases, pinned_engines } = this.document;
    return [...tests, ...cases, ...pinned_engines].map(({ run }) => run);
  }

  toolchain(): Toolchain {
    this.resolved ??= resolveToolchain(this.commandLines, this.place.toolchainHints);
    return this.resolved;
  }

  visibleTree(): ListedTree {
    return stackTrees(this.visibleLayers.map((layer) => layer.tree()));
  }

  get editableFacts(): EditableTask {
    const { editable, hidden_deletes: hiddenDeletes, dependencies, env, tests } = this.document;
    return {
      editable,
      env,
      hiddenDeletes,
      hidden: this.hidden?.tree() ?? NO_FILES,
      dependencyFolders: dependencies.map((dependency) => dependency.path),
      commands: tests.map(({ run }) => run),
    };
  }

  editableRule(): (change: Change) => boolean {
    const rule = this.rule?.deref() ?? editableRule(this.editableFacts, this.subject.tree());
    this.rule = new WeakRef(rule);
    return rule;
  }

  /** Commands to run on the changed subject, with the hidden files laid over it. */
  job(changes: Change[], commands: Command[]): Job {
    const { hidden_deletes, env, limits } = this.document;
    return {
      taskId: this.id,
      layers: this.layers,
      changes: [...changes, ...hidden_deletes.map((deleted) => ({ path: deleted, content: null }))],
      commands: commands.map((one) => ({ ...one, env: { ...env, ...one.env } })),
      toolchain: this.toolchain(),
      limits,
    };
  }
}
