// The folders and files that a task of trvs.yaml names.
import fs from 'node:fs';
import path from 'node:path';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { masksFor } from '../execution/bubblewrap/layout.js';
import { SOURCE_FILE } from '../package/format.js';
import { type Change, isWithin } from '../tree/files.js';
import { isFolder } from '../tree/folder.js';
import { FolderReader } from '../tree/folder-snapshot.js';
import { applyPatch } from '../tree/patch/apply.js';
import { RecentTrees } from '../tree/recent-trees.js';
import { Snapshot } from '../tree/snapshot.js';
import { readAuthoredBytes } from './authored-file.js';
import { foldersOf, type SourceTask, type SourceTree } from './source-schema.js';
import { invalidTask } from './spec.js';

const ANSWER_FIELDS = ['hidden', 'solution', 'solution_finding', 'cases'] as const;

export interface TaskFiles {
  subject: Snapshot;
  hidden: Snapshot | null;
  /** By their place in the workspace. */
  dependencies: Record<string, Snapshot>;
  solution: Buffer;
}

/** Reads each folder once, however many tasks name it. */
export class SourceFiles {
  private readonly reader = new FolderReader();
  private readonly trees = new Map<string, Snapshot>();
  private readonly recent = new RecentTrees();

  /** `target` is where the package goes. */
  constructor(
    private readonly folder: string,
    private readonly target: string,
  ) {}

  read(task: SourceTask): TaskFiles {
    this.assertAnswersAreOutside(task);
    const dependencies = Object.entries(task.dependencies).map(([at, tree]) => [
      at,
      this.tree(task, 'dependencies', tree),
    ]);
    return {
      subject: this.tree(task, 'subject', task.subject),
      hidden: task.hidden === undefined ? null : this.tree(task, 'hidden', task.hidden),
      dependencies: Object.fromEntries(dependencies),
      solution: readAuthoredBytes(path.resolve(this.folder, task.solution)),
    };
  }

  /** The source folder is masked in the sandbox. What lies elsewhere is not. */
  assertAnswersAreNotMounted(task: SourceTask, mounts: string[]): void {
    for (const field of ANSWER_FIELDS) {
      const answer = task[field] && this.real(task[field]);
      if (!answer || isWithin(answer, this.real('.')) || masksFor(mounts, [answer]).length === 0) continue;
      throw invalidTask(
        task,
        field,
        `${answer} lies in a folder that the tests may read. Move it beside ${SOURCE_FILE}`,
      );
    }
  }

  private tree(task: SourceTask, field: string, given: SourceTree): Snapshot {
    if (typeof given === 'string') return this.readFolder(task, field, given);
    const key = JSON.stringify(given);
    const tree = this.trees.get(key) ?? this.layeredTree(task, field, given);
    this.trees.set(key, tree);
    return tree;
  }

  private layeredTree(task: SourceTask, field: string, given: Exclude<SourceTree, string>): Snapshot {
    const { deletes, patch, id } = given;
    const layers = foldersOf(given)
      .map((folder) => this.readFolder(task, field, folder))
      .reverse();
    const shown = this.recent.treeOf(() => Snapshot.overlay(layers));
    const absent = deletes.find((name) => !shown.modeOf(name));
    if (absent) throw invalidTask(task, field, `it deletes ${absent}, which is no file of its layers`);
    const changes = patch ? this.changesOf(task, field, shown.without(deletes), patch) : undefined;
    const tree = this.recent.treeOf(() =>
      changes ? shown.without(deletes).after(changes) : shown.without(deletes),
    );
    if (id === undefined || id === tree.id) return tree;
    const advice =
      'A file that is taken from a layer uncovers that of another commit, which may hold the fix';
    const problem = `its layers have been edited. ${advice}. Undo that, or remove its id to accept the tree as it is`;
    throw invalidTask(task, field, problem);
  }

  private changesOf(task: SourceTask, field: string, tree: Snapshot, patch: string): Change[] {
    const outcome = applyPatch(readAuthoredBytes(path.resolve(this.folder, patch)), tree);
    if (outcome.applied) return outcome.changes;
    throw invalidTask(task, field, `${patch} does not apply to its layers. ${outcome.message}`);
  }

  private readFolder(task: SourceTask, field: string, given: string): Snapshot {
    const folder = this.real(given);
    if (!isFolder(folder)) throw invalidTask(task, field, `there is no folder ${folder}`);
    const installation = ECOSYSTEMS.map(({ describeInstallation }) => describeInstallation?.(folder)).find(
      Boolean,
    );
    if (installation && !task.image)
      throw invalidTask(task, field, `${given} is ${installation}. List it under toolchain instead`);
    if (isWithin(this.target, folder))
      throw invalidTask(task, field, `the package would be written inside ${given}. Write it elsewhere`);
    return this.reader.read(folder);
  }

  private real(given: string): string {
    const file = path.resolve(this.folder, given);
    return fs.existsSync(file) ? fs.realpathSync(file) : file;
  }

  private assertAnswersAreOutside(task: SourceTask): void {
    const visible = [task.subject, ...Object.values(task.dependencies)].flatMap(foldersOf);
    for (const field of ANSWER_FIELDS) {
      const answer = task[field];
      const sandboxed = field === 'hidden' ? visible : [...visible, task.hidden ?? []].flat();
      const holder =
        answer !== undefined && sandboxed.find((folder) => isWithin(this.real(answer), this.real(folder)));
      if (holder)
        throw invalidTask(
          task,
          field,
          `${answer} lies inside ${holder}, where the candidate could read it. Move it out`,
        );
    }
  }
}
