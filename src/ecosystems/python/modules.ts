// The modules that a command loads, and the new ones that Python would import in place of others.
import path, { posix } from 'node:path';
import { shellLines } from '../../core/shell-words.js';
import type { PathRule } from '../../task/document.js';
import { literalGlob } from '../../task/protection.js';
import type { Toolchain } from '../../toolchain/toolchain.js';
import { ancestorsOf, isWithin, type ListedTree, type TreeView } from '../../tree/files.js';
import type { Observation, Step, TestSetup } from '../ecosystem.js';
import { foldersIn, inWorkspace, valuesOf } from '../runner-words.js';
import { installedModules } from './installs.js';

/** Python takes any of these before the `.py` file of the same name. */
const AHEAD_OF_SOURCE = '{.so,.*.so,.pyd,/__init__.*}';

/** Folders that Python searches before its own library; '' is the workspace. */
function importRootsOf({ steps, env, subject }: TestSetup): string[] {
  const roots = steps.flatMap(({ folder, env: own, words }) => [
    folder,
    ...foldersIn(folder, env.PYTHONPATH),
    ...foldersIn(folder, own.PYTHONPATH),
    ...words
      .filter((word) => /\.py(?:$|::)/.test(word))
      .map((word) => inWorkspace(folder, posix.dirname(word))),
  ]);
  // The folder of a script is searched first only when it is no package.
  const isRoot = (root: string): boolean => /^[^/.]/.test(root) && !subject.modeOf(`${root}/__init__.py`);
  return ['', ...[...new Set(['src', ...roots])].filter(isRoot).sort()];
}

function modulesOf({ words, runner }: Step): string[] {
  const at = runner?.find(words) ?? words.length;
  const [own, runners] = [words.slice(0, at + 1), words.slice(at + 1)];
  const run = valuesOf('-m', own).slice(0, 1);
  if (runner?.name === 'pytest') return [...run, ...valuesOf('-p', runners)];
  if (runner?.name !== 'unittest' || runners.includes('discover')) return run;
  return runners.filter((_, index) => runners[index - 1] !== '-k');
}

/** `a.b.C` may be the module a, a.b or a.b.C. */
export function namedModules(setup: TestSetup): string[] {
  const { steps, env, tree } = setup;
  const own = steps.filter(({ ecosystem, isInFile }) => ecosystem?.name === 'python' && !isInFile);
  const added = shellLines(env.PYTEST_ADDOPTS ?? '').flat();
  const modules = [
    ...own.flatMap(modulesOf),
    ...valuesOf('-p', added),
    ...(env.PYTEST_PLUGINS ?? '').split(','),
  ];
  const files = modules
    .filter((module) => /^\w[\w.]*$/.test(module))
    .map((module) => module.replaceAll('.', '/'))
    .flatMap((stem) => [...[...ancestorsOf(stem), stem].map((part) => `${part}.py`), `${stem}/__main__.py`])
    .flatMap((file) => importRootsOf(setup).map((root) => posix.join(root, file)));
  const settings = valuesOf('-c', added).map((word) => inWorkspace('', word));
  return [...files, ...settings].filter((file) => tree.modeOf(file));
}

function oneOf(globs: string[]): string {
  return globs.length === 1 ? (globs[0] as string) : `{${globs.join(',')}}`;
}

function shadowRules(names: string[], roots: string[], subject: TreeView): PathRule[] {
  if (names.length === 0 || roots.length === 0) return [];
  const prefixes = roots.map((root) => root && `${root}/`);
  const stems = `${oneOf(prefixes.map(literalGlob))}${oneOf(names)}`;
  const has = (file: string): boolean => subject.modeOf(file) !== undefined;
  const except = prefixes
    .flatMap((prefix) => names.map((name) => prefix + name))
    .filter((stem) => has(`${stem}.py`) || has(`${stem}/__init__.py`))
    .map((stem) => `${literalGlob(stem)}{,.*}`);
  return [
    { paths: [`${stems}{.py,${AHEAD_OF_SOURCE.slice(1)}`], except, only: 'new' },
    { paths: [stems], except, only: 'new-symlink' },
  ];
}

function standInRules(files: string[], more: string[] = []): PathRule[] {
  const own = files.filter(
    (file) => file.endsWith('.py') && !/^(?:test_|__init__)/.test(path.basename(file)),
  );
  const stems = [...more, ...own.sort().map((file) => literalGlob(file.slice(0, -3)))];
  return [
    { paths: stems.map((stem) => stem + AHEAD_OF_SOURCE), only: 'new' },
    { paths: stems, only: 'new-symlink' },
  ];
}

/** New modules that would be imported in place of a test, or of anything that the toolchain has installed. */
export function protectModules(setup: TestSetup, named: string[], toolchain?: Toolchain): PathRule[] {
  const hasPython = toolchain && [...setup.tree.paths()].some((file) => file.endsWith('.py'));
  return [
    ...standInRules(named, ['**/{test_*,*_test,tests,conftest}', 'test']),
    ...(hasPython ? shadowRules(installedModules(toolchain), importRootsOf(setup), setup.subject) : []),
  ];
}

/** The same for the search path as it really was, which a runner or a conftest.py may have added to. */
export function protectSeen({ outside, root }: Observation, found: string[], subject: TreeView): PathRule[] {
  return [...standInRules(found), ...shadowRules(outside, root, subject)];
}

/** The names under which a file may have been imported. */
export function moduleNamesOf(file: string, { root }: Observation): string[] {
  return root
    .filter((folder) => folder === '' || isWithin(file, folder))
    .map((folder) => posix.relative(folder, file).replace(/(?:\/__init__)?\.py$/, ''))
    .map((stem) => stem.replaceAll('/', '.'));
}

/** A module of a package, with code and with no sign of a test. */
export function isShipped(file: string, text: string, subject: TreeView): boolean {
  return (
    subject.modeOf(`${posix.dirname(file)}/__init__.py`) !== undefined &&
    /^(?:def|class) /m.test(text) &&
    !/\bassert|\b(?:unittest|pytest|TestCase)\b|^class Test/im.test(text)
  );
}

/** A subpackage called `test`, like django.test, is a library's support for its users' tests. */
export function shippedTestFolders(subject: ListedTree): string[] {
  return [...subject.paths()]
    .filter((file) => file.endsWith('/test/__init__.py'))
    .map((file) => posix.dirname(file))
    .filter((folder) => subject.modeOf(`${posix.dirname(folder)}/__init__.py`));
}
