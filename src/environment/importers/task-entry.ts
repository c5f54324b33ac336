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
import { type Fix, hiddenDeletesOf } from './fix.js';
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
const TEST_SUPPORT = /(?:^|\/)_*(?:fixtures?|helpers?|support|mocks|snapshots)_*[/.]/;

export function writeFolder(folder: string, files: Iterable<[string, FileContent]>): void {
  fs.mkdirSync(path.dirname(folder), { recursive: true });
  const writer = new FolderWriter(folder);
  writer.makeFolder('');
  for (const [name, content] of files) writer.write(name, content, null);
}

/** Installing a Python package can write its `_version.py`, without which it cannot be imported. */
function* generatedFiles(
  { subject, solution }: Fix,
  { repository }: Project,
): Generator<[string, FileContent]> {
  for (const file of subject.paths()) {
    const name = file.replace(/(?<=\/)__init__\.py$/, '_version.py');
    const onHost = path.join(repository.folder, name);
    if (subject.modeOf(name) || !fs.lstatSync(onHost, { throwIfNoEntry: false })?.isFile()) continue;
    const isKnown = solution.some((change) => change.path === name);
    if (!isKnown && repository.trackedFiles(`:(literal)${name}`).length === 0)
      yield [name, readContent(onHost)];
  }
}

export function writeTaskFiles(folder: string, fix: Fix, project: Project): void {
  function* subject(): Generator<[string, FileContent]> {
    yield* fix.subject.files();
    yield* generatedFiles(fix, project);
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
