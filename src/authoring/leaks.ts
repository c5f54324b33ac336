// A test dependency often installs a later release of the very package under test, fix included.
import fs from 'node:fs';
import { posix } from 'node:path';
import { decodeText } from '../core/text.js';
import { packageFoldersOf } from '../ecosystems/python/installs.js';
import type { Executor } from '../execution/executor.js';
import { planTests } from '../scoring/test-plan.js';
import { parseManifest } from '../scoring/v1/manifest.js';
import type { Task } from '../task/task.js';
import {
  ancestorsOf,
  type Change,
  isWithin,
  type ListedTree,
  stackTrees,
  type TreeView,
  textFile,
} from '../tree/files.js';

const MAX_COPIES = 5;
const SCRIPT = /\.[cm]?[jt]sx?$/;

/** Changes that hand the work over to another copy of the package. */
export interface Delegation {
  /** In the workspace, or on the host. */
  copy: string;
  changes: Change[];
}

/** The dependency layers, and what is installed or built inside the subject or the hidden files. */
function installedFiles(task: Task): ListedTree {
  const all = stackTrees(task.layers.map((layer) => layer.tree()));
  const isInstalled = (path: string): boolean =>
    /(?:^|\/)(?:node_modules|site-packages|build\/lib)\//.test(path) ||
    task.document.dependencies.some((dependency) => isWithin(path, dependency.path));
  const paths = [...all.paths()].filter(isInstalled);
  return { ...all, paths: () => paths };
}

/** The ways of delegating that are worth a run, given what the solution changes. */
export function delegations(task: Task, solution: Change[]): Delegation[] {
  const subject = task.subject.tree();
  const fixed = solution.map(({ path }) => path).filter((path) => subject.modeOf(path));
  const dependencies = installedFiles(task);
  const isEditable = task.editableRule();
  const all = [
    ...npmDelegations(
      subject,
      dependencies,
      fixed.filter((path) => SCRIPT.test(path)),
    ),
    ...pythonDelegations(
      task,
      dependencies,
      fixed.filter((path) => path.endsWith('.py')),
    ),
  ].map(({ copy, changes }) => ({ copy, changes: changes.filter(isEditable) }));
  const distinct = new Map(all.map((one) => [JSON.stringify(one), one]));
  return [...distinct.values()].filter(({ changes }) => changes.length > 0);
}

/**
 * Whether the copy holds the fix. It need not pass the other tests: a later release changes more than that, and a
 * candidate can hand over just the calls that it fails itself.
 */
export async function passesTargets(
  task: Task,
  { changes }: Pick<Delegation, 'changes'>,
  executor: Executor,
): Promise<boolean> {
  const { job, observe } = planTests(task, changes);
  const { limit, commands, casesMatched } = observe(await executor.run(job));
  const targets = task.document.tests.flatMap((test, index) =>
    test.targets.map((name) => commands[index]?.report.results.get(name) === 'pass'),
  );
  return limit === null && (targets.length > 0 ? targets : casesMatched).every(Boolean);
}

function npmDelegations(subject: TreeView, dependencies: ListedTree, fixed: string[]): Delegation[] {
  const manifestOf = (tree: TreeView, folder: string) =>
    parseManifest(tree.read(posix.join(folder, 'package.json')));
  const rootOf = (path: string): string =>
    ancestorsOf(path).findLast((folder) => manifestOf(subject, folder)?.name) ?? '.';
  return [...new Set(fixed.map(rootOf))].flatMap((root) => {
    const manifest = manifestOf(subject, root);
    if (typeof manifest?.name !== 'string') return [];
    const files = fixed.filter((path) => rootOf(path) === root).map((path) => posix.relative(root, path));
    // By the name inside, since an alias installs a package under any folder name.
    const copies = [...dependencies.paths()]
      .flatMap((path) => /^(.*node_modules\/(?:@[^/]+\/)?[^/]+)\/package\.json$/.exec(path)?.[1] ?? [])
      .filter((folder) => manifestOf(dependencies, folder)?.name === manifest.name);
    return copies.slice(0, MAX_COPIES).flatMap((copy) => {
      const forward = (own: string | undefined, other: string | undefined): Change[] =>
        own && other && dependencies.modeOf(other) ? [reexport(subject, own, other)] : [];
      const main = forward(entryOf(subject, root), entryOf(dependencies, copy));
      const each = files.flatMap((file) => forward(posix.join(root, file), `${copy}/${file}`));
      const copied = files.flatMap((file) => {
        const content = dependencies.read(`${copy}/${file}`);
        return content ? [{ path: posix.join(root, file), content }] : [];
      });
      const both = [...main, ...each.filter(({ path }) => path !== main[0]?.path)];
      return [both, main, each, copied].map((changes) => ({ copy, changes }));
    });
  });
}

function entryOf(tree: TreeView, folder: string): string | undefined {
  const { main, exports } = parseManifest(tree.read(posix.join(folder, 'package.json'))) ?? {};
  const exported = /"(\.\/[^"]*\.[cm]?js)"/.exec(JSON.stringify(exports ?? ''))?.[1];
  const named = posix.join(folder, typeof main === 'string' ? main : (exported ?? 'index.js'));
  return [named, `${named}.js`, `${named}/index.js`].find((path) => tree.modeOf(path));
}

function reexport(subject: TreeView, own: string, other: string): Change {
  const specifier = JSON.stringify(`./${posix.relative(posix.dirname(own), other)}`);
  const isModule = /^(?:export|import)\b/m.test(decodeText(subject.read(own)?.bytes ?? Buffer.alloc(0)));
  const text = isModule
    ? `import * as copy from ${specifier};\nexport * from ${specifier};\nexport default copy.default;\n`
    : `module.exports = require(${specifier});\n`;
  return { path: own, content: textFile(text) };
}

function pythonDelegations(task: Task, dependencies: ListedTree, fixed: string[]): Delegation[] {
  const subject = task.subject.tree();
  const entryFor = (path: string): string =>
    ancestorsOf(path)
      .map((folder) => `${folder}/__init__.py`)
      .find((init) => subject.modeOf(init)) ?? path;
  return [...new Set(fixed.map(entryFor))].flatMap((entry) => {
    const isPackage = entry.endsWith('/__init__.py');
    const importName = entry
      .split('/')
      .slice(isPackage ? -2 : -1)
      .join('/');
    const importRoot = entry.slice(0, -importName.length);
    return pythonCopies(task, dependencies, importName).flatMap((other) => {
      const otherRoot = other.slice(0, -importName.length);
      const copy = isPackage ? posix.dirname(other) : other;
      const each = fixed
        .filter((path) => entryFor(path) === entry)
        .map((path) => execute(path, otherRoot + path.slice(importRoot.length)));
      const whole = execute(entry, other, isPackage ? `__path__ = [${JSON.stringify(copy)}]\n` : '');
      return [[whole], each].map((changes) => ({ copy, changes }));
    });
  });
}

/** Installed or vendored, in a dependency folder or in the toolchain. */
function pythonCopies(task: Task, dependencies: ListedTree, importName: string): string[] {
  const folders = [...new Set([...task.toolchain().mounts, '/usr', '/usr/local'])].flatMap(packageFoldersOf);
  const vendored = folders.flatMap((folder) =>
    fs
      .readdirSync(folder)
      .flatMap((name) => ['_vendor', 'vendor', 'extern'].map((inner) => `${folder}/${name}/${inner}`)),
  );
  return [
    ...[...dependencies.paths()].filter((path) => path.endsWith(`/${importName}`)),
    ...[...folders, ...vendored]
      .map((folder) => `${folder}/${importName}`)
      .filter((file) => fs.existsSync(file)),
  ].slice(0, MAX_COPIES);
}

function execute(own: string, other: string, preamble = ''): Change {
  return { path: own, content: textFile(`${preamble}exec(open(${JSON.stringify(other)}, "rb").read())\n`) };
}
