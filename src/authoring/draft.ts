import fs from 'node:fs';
import path from 'node:path';
import { withId } from '../core/documents.js';
import { TrvsError } from '../core/errors.js';
import { masksFor } from '../execution/bubblewrap/layout.js';
import { type Finding, findingSchema } from '../scoring/candidate.js';
import { mapSignals } from '../scoring/receipt.js';
import { linesOf } from '../scoring/verifiers/finding.js';
import {
  BUILT_IN_RUBRICS,
  fullReward,
  type Rubric,
  rubricSchema,
  tally,
  weighsFindings,
} from '../task/rubric.js';
import { DEFAULT_BUDGET, TASK_VERSION, Task, type TaskDocument, type TaskPlace } from '../task/task.js';
import { isWithin, type ListedTree, stackTrees } from '../tree/files.js';
import { type Layer, type StoredLayer, storeLayer } from '../tree/layer.js';
import { readAuthoredBytes, readAuthoredFile, readAuthoredLines } from './authored-file.js';
import type { Source } from './source.js';
import { caseSchema, SOURCE_FILE, type SourceTask, SUBSTRATE_PROFILES } from './source-schema.js';
import { editableInstallsOfSubject, portableCommand, strayLink, toolchainFolder } from './task-toolchain.js';

/** A task whose trees are sealed, and whose expected results are still to be found by running it. */
export interface Draft {
  source: SourceTask;
  task: Task;
  solution: Buffer;
  finding: Finding | null;
  /** Host folders that hold the answer. */
  secrets: string[];
}

const SECRET_FIELDS = ['hidden', 'solution', 'solution_finding', 'cases'] as const;

export function sealTask(body: Omit<TaskDocument, 'task_id'> & { task_id?: string }, place: TaskPlace): Task {
  const { task_id: _, ...content } = body;
  return new Task(withId('task', content), place);
}

function invalid(task: SourceTask, field: string, problem: string): TrvsError {
  return new TrvsError('SOURCE_INVALID', `${SOURCE_FILE}, task ${task.name}, ${field}: ${problem}.`, {
    task: task.name,
    field,
  });
}

/** Turns source tasks into drafts, and stores each folder once however many tasks name it. */
export class Drafter {
  readonly archiveDigests = new Map<string, string>();
  private readonly stored = new Map<string, Promise<StoredLayer>>();

  constructor(
    private readonly source: Pick<Source, 'folder' | 'mode'>,
    private readonly layerFolder: string,
  ) {}

  async draft(given: SourceTask): Promise<Draft> {
    this.checkSecretsAreOutside(given);
    const subject = await this.layer(given, 'subject', given.subject);
    const hidden = given.hidden === undefined ? null : await this.layer(given, 'hidden', given.hidden);
    const dependencies: TaskDocument['dependencies'] = [];
    for (const [at, folder] of Object.entries(given.dependencies).sort()) {
      dependencies.push({ path: at, snapshot: (await this.layer(given, 'dependencies', folder, at)).id });
    }
    const hints = given.toolchain.map((folder) => toolchainFolder(folder, this.source.folder));
    const body = {
      task_version: TASK_VERSION,
      substrate_profile: SUBSTRATE_PROFILES[this.source.mode],
      objective: given.objective,
      subject: subject.id,
      dependencies,
      hidden: hidden?.id ?? null,
      editable: given.editable ?? null,
      watched: [] as string[],
      env: given.env,
      limits: given.limits,
      rubric: this.rubricOf(given),
      ...this.budgetOf(given),
      ...namedFiles(given, subject.tree(), hidden?.tree()),
      ...this.commandsOf(given, hints),
    } as const;
    const place = { file: '', layerFolder: this.layerFolder, toolchainHints: hints };
    const toolchain = sealTask(body, place).toolchain();
    const { importPath, checkouts } = editableInstallsOfSubject(toolchain.hints, subject.tree());
    const PYTHONPATH = [given.env.PYTHONPATH ?? [], importPath].flat().join(':');
    const task = sealTask(
      { ...body, env: PYTHONPATH ? { ...given.env, PYTHONPATH } : given.env },
      { ...place, toolchainHints: toolchain.hints },
    );

    const stray = strayLink(stackTrees(task.layers.map((layer) => layer.tree())), toolchain);
    if (stray)
      throw invalid(
        given,
        stray,
        'this symlink leads outside the workspace and the toolchain. Replace it with a copy of its target',
      );
    this.checkSecretsAreNotShown(given, toolchain.mounts);
    const solution = readAuthoredBytes(this.resolve(given.solution));
    return {
      source: given,
      task,
      solution,
      finding: this.findingOf(given, body.rubric),
      secrets: [this.source.folder, ...checkouts],
    };
  }

  private resolve(relative: string): string {
    return path.resolve(this.source.folder, relative);
  }

  private async layer(task: SourceTask, field: string, given: string, mountPath = ''): Promise<Layer> {
    const folder = this.resolve(given);
    if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory())
      throw invalid(task, field, `there is no folder ${folder}`);
    if (fs.existsSync(path.join(folder, 'pyvenv.cfg')))
      throw invalid(task, field, `${given} is a virtualenv. List it under toolchain instead`);
    if (isWithin(this.layerFolder, folder))
      throw invalid(task, field, `the package would be written inside ${given}. Write it elsewhere`);
    const key = `${fs.realpathSync(folder)}\0${mountPath}`;
    const storing = this.stored.get(key) ?? storeLayer(folder, this.layerFolder, mountPath);
    this.stored.set(key, storing);
    const { layer, archiveSha256 } = await storing;
    this.archiveDigests.set(layer.id, archiveSha256);
    return layer;
  }

  private real(given: string): string {
    return fs.existsSync(this.resolve(given)) ? fs.realpathSync(this.resolve(given)) : this.resolve(given);
  }

  /** The source folder is masked in the sandbox. What lies elsewhere is not. */
  private checkSecretsAreNotShown(task: SourceTask, mounts: string[]): void {
    for (const field of SECRET_FIELDS) {
      const secret = task[field] && this.real(task[field]);
      if (secret && !isWithin(secret, this.real('.')) && masksFor(mounts, [secret]).length > 0)
        throw invalid(
          task,
          field,
          `${secret} lies in a folder that the tests may read. Move it beside ${SOURCE_FILE}`,
        );
    }
  }

  private checkSecretsAreOutside(task: SourceTask): void {
    const visible = [task.subject, ...Object.values(task.dependencies)];
    for (const field of SECRET_FIELDS) {
      const secret = task[field];
      const sandboxed = field === 'hidden' ? visible : [...visible, task.hidden ?? []].flat();
      const holder =
        secret !== undefined && sandboxed.find((folder) => isWithin(this.real(secret), this.real(folder)));
      if (holder)
        throw invalid(
          task,
          field,
          `${secret} lies inside ${holder}, where the candidate could read it. Move it out`,
        );
    }
  }

  private commandsOf(
    task: SourceTask,
    hints: string[],
  ): Pick<TaskDocument, 'tests' | 'cases' | 'pinned_engines'> {
    const portable = <T extends { run: string[] }>(command: T): T => ({
      ...command,
      run: portableCommand(command.run, hints),
    });
    const cases = task.cases === undefined ? [] : readAuthoredLines(this.resolve(task.cases), caseSchema);
    if (task.cases !== undefined && cases.length === 0)
      throw invalid(task, 'cases', `${task.cases} holds no case`);
    return {
      tests: task.tests.map((test) => ({
        ...portable(test),
        expected: [],
        targets: [],
        excused: [],
        renamed: 0,
        canaries: test.canaries === false ? null : [],
      })),
      cases: cases.map(portable),
      pinned_engines: task.pinned.flatMap((pin) =>
        typeof pin === 'string' ? [] : [{ ...portable(pin), stdout_sha256: '' }],
      ),
    };
  }

  private budgetOf(task: SourceTask): Pick<TaskDocument, 'budget'> {
    if (this.source.mode === 'interactive') return { budget: task.budget ?? DEFAULT_BUDGET };
    if (task.budget)
      throw invalid(task, 'budget', 'a one-shot task has none. Remove it, or set mode: interactive');
    return {};
  }

  private rubricOf(task: SourceTask): Rubric {
    if (task.reward === 'resolved' || task.reward === 'residency') return BUILT_IN_RUBRICS[task.reward];
    if (!fs.existsSync(this.resolve(task.reward)))
      throw invalid(task, 'reward', `"${task.reward}" is not resolved, residency or a file`);
    const rubric = readAuthoredFile(this.resolve(task.reward), rubricSchema);
    const forAnyEdit = tally(
      rubric,
      mapSignals((signal) => (signal === 'patch' || signal === 'identity' ? 'pass' : 'fail')),
    );
    if (forAnyEdit.reward === fullReward(rubric))
      throw invalid(
        task,
        'reward',
        `${task.reward} pays as much for any edit as for the fix. Give tests a weight or a cap`,
      );
    return rubric;
  }

  private findingOf(task: SourceTask, rubric: Rubric): Finding | null {
    if (task.solution_finding !== undefined)
      return readAuthoredFile(this.resolve(task.solution_finding), findingSchema);
    if (weighsFindings(rubric))
      throw invalid(
        task,
        'solution_finding',
        'missing; the rubric weighs findings, so name a JSON file with the reference one',
      );
    return null;
  }
}

/** The keys that name files of the subject. A name that matches nothing is a mistake, never a rule that holds. */
function namedFiles(
  task: SourceTask,
  subject: ListedTree,
  hidden?: ListedTree,
): Pick<TaskDocument, 'show' | 'must_cite' | 'pinned_paths' | 'hidden_deletes'> {
  const pinned = task.pinned.filter((pin) => typeof pin === 'string');
  for (const [field, names] of Object.entries({ pinned, hidden_deletes: task.hidden_deletes })) {
    const absent = names.find((name) => !subject.modeOf(name) && subject.countUnder(name) === 0);
    if (absent) throw invalid(task, field, `the subject has no ${absent}`);
  }
  const unreadable = task.show.find((name) => !linesOf(subject, name));
  if (unreadable) throw invalid(task, 'show', `the subject has no text file ${unreadable}`);
  const beyond = task.must_cite.find((range) => range.end_line > (linesOf(subject, range.path)?.length ?? 0));
  if (beyond)
    throw invalid(
      task,
      'must_cite',
      `the subject has no line ${beyond.end_line} in a text file ${beyond.path}`,
    );

  const deleted = task.hidden_deletes.flatMap((name) =>
    subject.modeOf(name) ? [name] : [...subject.paths()].filter((file) => isWithin(file, name)),
  );
  return {
    show: task.show,
    must_cite: task.must_cite,
    pinned_paths: pinned,
    hidden_deletes: [...new Set(deleted)].filter((name) => !hidden?.modeOf(name)).sort(),
  };
}
