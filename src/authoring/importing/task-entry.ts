// A fix as it is written down: its files, and its entry in trvs.yaml.
import type * as z from 'zod';
import { runnableTests, testSetup } from '../../ecosystems/protection.js';
import { ECOSYSTEMS } from '../../ecosystems/registry.js';
import { linesOf } from '../../scoring/verifiers/finding.js';
import { FolderReader } from '../../tree/folder-snapshot.js';
import { writePatch } from '../../tree/patch/write.js';
import { Snapshot } from '../../tree/snapshot.js';
import { TaskRefusal } from '../refusal.js';
import type { TaskFiles } from '../source-files.js';
import type { sourceSchema } from '../source-schema.js';
import { type Fix, hiddenDeletesOf } from './fix.js';
import type { Project } from './project.js';

export type SourceEntry = z.input<typeof sourceSchema>['tasks'][number];
/** The keys that say where a task's files lie. */
export type Places = Pick<SourceEntry, 'subject' | 'dependencies' | 'hidden' | 'solution'>;

export interface EntryOptions {
  split?: string[];
  editable?: string[];
  showFixedFiles?: boolean;
  allowLeak?: boolean;
}

/** What a build wrote into the checkout, and the subject cannot run without. */
export function builtFiles({ base, solution }: Fix, { repository }: Project): string[] {
  const changed = new Set(solution.map(({ path }) => path));
  return ECOSYSTEMS.flatMap(
    (ecosystem) => ecosystem.builtFiles?.(base.tree, repository.folder, [...changed]) ?? [],
  )
    .filter((file) => !base.tree.modeOf(file) && !changed.has(file))
    .filter((file) => repository.trackedFiles(`:(literal)${file}`).length === 0)
    .sort();
}

export function filesOf(fix: Fix, project: Project, built: string[]): TaskFiles {
  const hidden = Snapshot.writtenBy(fix.tests);
  const fromCheckout =
    built.length > 0 ? [new FolderReader().readFiles(project.repository.folder, built)] : [];
  return {
    subject: Snapshot.overlay([fix.base.tree, ...fromCheckout]),
    hidden: hidden.files.size > 0 ? hidden : null,
    dependencies: Object.fromEntries(project.dependencies.map(({ at, tree }) => [at, tree])),
    solution: Buffer.from(writePatch(fix.solution, fix.base.tree)),
  };
}

/** The command, with the word `{tests}` replaced by the fix's test files. */
export function commandFor(fix: Fix, { run }: Project): string[] {
  if (!run.includes('{tests}')) return run;
  const files = fix.testFiles ?? runnableTests([...Snapshot.writtenBy(fix.tests).paths()]);
  if (files.length === 0)
    throw new TaskRefusal(fix.name, 'no_tests', 'it changes no test file for {tests} to stand for.');
  return run.flatMap((word) => (word === '{tests}' ? files.map((file) => file.replace(/^-/, './-')) : word));
}

function withoutEmpty<T extends object>(fields: T): T {
  const isEmpty = (value: unknown): boolean =>
    !value || (value instanceof Object && !Object.keys(value).length);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as T;
}

/** Gives a task's entry, once the places of its files are known. */
export function entryFor(
  fix: Fix,
  project: Project,
  test: NonNullable<SourceEntry['tests']>[number],
  options: EntryOptions,
): (places: Places) => SourceEntry {
  const { name, description, objective } = fix;
  const setup = testSetup([test.run], project.env, fix.base.tree, Snapshot.writtenBy(fix.tests));
  const fixed = options.showFixedFiles ? fix.solution.map(({ path }) => path) : [];
  const rest = {
    editable: options.editable,
    show: fixed.filter((file) => linesOf(fix.base.tree, file)),
    tests: [test],
    env: Object.assign({}, ...ECOSYSTEMS.map(({ suggestEnv }) => suggestEnv?.(setup)), project.env),
    toolchain: project.toolchain,
    allow_leak: options.allowLeak,
  };
  const hidden_deletes = hiddenDeletesOf(fix.tests);
  return ({ solution, ...trees }) =>
    withoutEmpty({
      name,
      description,
      splits: options.split,
      objective,
      ...trees,
      hidden_deletes,
      solution,
      ...rest,
    });
}
