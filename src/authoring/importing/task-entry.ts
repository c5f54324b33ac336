// A fix as it is written down: its files, and its entry in trvs.yaml.
import fs from 'node:fs';
import path from 'node:path';
import type * as z from 'zod';
import { linesOf } from '../../scoring/verifiers/finding.js';
import type { FileContent } from '../../tree/files.js';
import { FolderWriter, readContent } from '../../tree/folder.js';
import { writePatch } from '../../tree/patch/write.js';
import { taskRefused } from '../prove.js';
import type { sourceSchema } from '../source-schema.js';
import { isFolder } from './dependencies.js';
import { type Fix, hiddenDeletesOf, treeOf } from './fix.js';
import { type Project, PYTHON_PROGRAM } from './project.js';

export type TaskEntry = z.input<typeof sourceSchema>['tasks'][number];

export interface EntryOptions {
  split?: string[];
  editable?: string[];
  showFixedFiles?: boolean;
  allowLeak?: boolean;
}

const RUNNABLE_TEST =
  /(?:^|\/)(?:test_[^/]*|[^/]*_tests?|tests?)\.py$|[._-](?:test|spec)\.[cm]?[jt]sx?$|(?:^|\/)(?:tests?|specs?|__tests__)(?:\/.*)?\.[cm]?[jt]sx?$/;
const BUILT_FILE = /^_*version_*\.py$|\.so$/;
const TEST_SUPPORT = /(?:^|\/)_*(?:fixtures?|helpers?|support|mocks|snapshots)_*[/.]/;

export function writeFolder(folder: string, files: Iterable<[string, FileContent]>): void {
  fs.mkdirSync(path.dirname(folder), { recursive: true });
  const writer = new FolderWriter(folder);
  writer.makeFolder('');
  for (const [name, content] of files) writer.write(name, content, null);
}

/** What installing a Python package wrote into the checkout, and without which it cannot be imported. */
export function builtFiles({ subject, solution }: Fix, { repository }: Project): string[] {
  const fixed = treeOf(solution);
  return [...subject.paths()]
    .filter((file) => file.endsWith('/__init__.py'))
    .map((file) => path.dirname(file))
    .filter((folder) => isFolder(path.join(repository.folder, folder)))
    .flatMap((folder) =>
      fs
        .readdirSync(path.join(repository.folder, folder), { withFileTypes: true })
        .filter((entry) => entry.isFile() && BUILT_FILE.test(entry.name))
        .map(({ name }) => `${folder}/${name}`),
    )
    .filter((file) => !subject.modeOf(file) && !fixed.modeOf(file))
    .filter((file) => repository.trackedFiles(`:(literal)${file}`).length === 0);
}

export function writeTaskFiles(folder: string, fix: Fix, project: Project): void {
  function* subject(): Generator<[string, FileContent]> {
    yield* fix.subject.files();
    for (const file of builtFiles(fix, project))
      yield [file, readContent(path.join(project.repository.folder, file))];
  }
  const hidden = fix.tests.flatMap(({ path, content }): [string, FileContent][] =>
    content ? [[path, content]] : [],
  );
  writeFolder(path.join(folder, 'subject'), subject());
  if (hidden.length > 0) writeFolder(path.join(folder, 'hidden'), hidden);
  fs.writeFileSync(path.join(folder, 'solution.patch'), writePatch(fix.solution, fix.subject));
}

/** The command, with the word `{tests}` replaced by the fix's test files. */
export function commandFor(fix: Fix, { run }: Project): string[] {
  if (!run.includes('{tests}')) return run;
  const written = fix.tests.filter(({ content }) => content).map(({ path }) => path);
  const files =
    fix.testFiles ?? written.filter((file) => RUNNABLE_TEST.test(file) && !TEST_SUPPORT.test(file));
  if (files.length === 0) throw taskRefused(fix.name, 'it changes no test file for {tests} to stand for.');
  return run.flatMap((word) => (word === '{tests}' ? files.map((file) => file.replace(/^-/, './-')) : word));
}

/** Packages under src/ are importable only once installed, and the installed copy is not the workspace's. */
function envFor({ subject }: Fix, { run, env }: Project): Record<string, string> {
  const hasSrcLayout =
    PYTHON_PROGRAM.test(run.join(' ')) &&
    !subject.modeOf('src/__init__.py') &&
    [...subject.paths()].some((file) => /^src\/(?:\w+\/__init__|\w+)\.py$/.test(file));
  return hasSrcLayout ? { PYTHONPATH: '{workspace}/src', ...env } : env;
}

function withoutEmpty<T extends object>(fields: T): T {
  const isEmpty = (value: unknown): boolean =>
    !value || (value instanceof Object && !Object.keys(value).length);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !isEmpty(value))) as T;
}

/** `folder` and `dependencies` are relative to trvs.yaml. */
export function entryOf(
  fix: Fix,
  project: Project,
  places: { folder: string; dependencies: Record<string, string> },
  tests: TaskEntry['tests'],
  options: EntryOptions,
): TaskEntry {
  const fixed = options.showFixedFiles ? fix.solution.map((change) => change.path) : [];
  return withoutEmpty({
    name: fix.name,
    description: fix.description,
    splits: options.split,
    objective: fix.objective,
    subject: `${places.folder}/subject`,
    dependencies: places.dependencies,
    hidden: fix.tests.some(({ content }) => content) ? `${places.folder}/hidden` : undefined,
    hidden_deletes: hiddenDeletesOf(fix.tests),
    solution: `${places.folder}/solution.patch`,
    editable: options.editable,
    show: fixed.filter((file) => linesOf(fix.subject, file)),
    tests,
    env: envFor(fix, project),
    toolchain: project.toolchain,
    allow_leak: options.allowLeak,
  });
}
