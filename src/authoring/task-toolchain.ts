import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import { editableInstallsOf } from '../ecosystems/python/installs.js';
import { homeOf, SYSTEM_FOLDERS, type Toolchain } from '../toolchain/host/resolve.js';
import { isWithin, type ListedTree, type TreeView } from '../tree/files.js';

const MAX_LINKS_FOLLOWED = 40;
const IN_ANY_PROJECT = /^(setup\.py|conftest\.py|tests?|docs?|scripts|examples)$/;
const SANDBOX_FOLDERS = ['/workspace', '/dev', ...SYSTEM_FOLDERS];

export function toolchainFolder(given: string, sourceFolder: string): string {
  const folder = path.resolve(sourceFolder, given.replace(/^~(?=\/|$)/, os.homedir()));
  if (!fs.existsSync(folder)) {
    throw new TrvsError(
      'TOOLCHAIN_MISSING',
      `The toolchain folder ${folder} does not exist. Make it, or correct the path.`,
      { folder },
    );
  }
  if (
    ['/workspace', '/tmp', '/proc', '/dev', '/run', '/etc'].some((own) => isWithin(own, folder)) ||
    isWithin(folder, '/workspace')
  ) {
    throw new TrvsError(
      'TOOLCHAIN_UNUSABLE',
      `The toolchain folder ${folder} clashes with the sandbox's own folders. Name a narrower one, or move it.`,
      { folder },
    );
  }
  return folder;
}

/** A task names no host path, so a program given by one becomes its name, and a hint of where to find it. */
export function portableCommand(run: string[], hints: string[]): string[] {
  const [program = '', ...words] = run;
  if (!path.isAbsolute(program) || isWithin(program, '/workspace')) return run;
  if (!fs.existsSync(program))
    throw new TrvsError(
      'TOOLCHAIN_MISSING',
      `The program ${program} does not exist. Install it, or correct the path.`,
      { program },
    );
  const home = homeOf(program);
  hints.push(path.dirname(program) === path.join(home, 'bin') ? home : program);
  return [path.basename(program), ...words];
}

function holdsSameModules(hostFolder: string, subject: TreeView, root: string): boolean {
  const names = fs.existsSync(hostFolder) ? fs.readdirSync(hostFolder) : [];
  return names
    .filter((name) => /^\w+(\.py)?$/.test(name) && !IN_ANY_PROJECT.test(name))
    .map((name) => path.posix.join(root, name))
    .some((name) => (name.endsWith('.py') ? subject.modeOf(name) : subject.countUnder(name) > 0));
}

/** Where in the subject a project's import root lies. The project may be one folder of a larger repository. */
function placeOfRoot(project: string, root: string, subject: TreeView): string | undefined {
  if (!fs.existsSync(project)) return root;
  const names = project.split('/').filter(Boolean);
  return [...names.map((_, index) => path.posix.join(...names.slice(index), root)), root].find((place) =>
    holdsSameModules(path.join(project, root), subject, place),
  );
}

/** An editable install of the subject points at a host checkout. It has to resolve to the workspace instead. */
export function editableInstallsOfSubject(
  hints: string[],
  subject: TreeView,
): { importPath: string[]; checkouts: string[] } {
  const installs = hints
    .flatMap(editableInstallsOf)
    .map(({ project, importRoots }) => ({
      project,
      roots: importRoots.flatMap((root) => placeOfRoot(project, root, subject) ?? []),
    }))
    .filter(({ roots }) => roots.length > 0);
  const importPath = installs.flatMap(({ roots }) =>
    roots.map((root) => path.posix.join('{workspace}', root)),
  );
  return { importPath: [...new Set(importPath)], checkouts: installs.map(({ project }) => project) };
}

/** Where a symlink ends up: undefined inside the workspace, or else the place outside it. */
function exitOf(link: string, tree: TreeView): string | undefined {
  const here: string[] = [];
  const ahead = link.split('/');
  for (let followed = 0; ahead.length > 0 && followed < MAX_LINKS_FOLLOWED; ) {
    const name = ahead.shift() as string;
    if (name === '..' && here.pop() === undefined) return path.posix.join('/', ...ahead);
    if (name === '..' || name === '.' || name === '') continue;
    const step = [...here, name].join('/');
    const target = tree.modeOf(step) === 'symlink' ? tree.read(step)?.bytes.toString() : undefined;
    if (target === undefined) here.push(name);
    else if (target.startsWith('/')) return path.posix.join(target, ...ahead);
    else {
      ahead.unshift(...target.split('/'));
      followed++;
    }
  }
  return undefined;
}

/** Whether a symlink ends up outside both the workspace and the host folders that the sandbox shows. */
export function leadsOutside(link: string, tree: TreeView, mounts: string[] = []): boolean {
  const exit = exitOf(link, tree);
  return exit !== undefined && ![...SANDBOX_FOLDERS, ...mounts].some((folder) => isWithin(exit, folder));
}

/** The first symlink that leads outside the workspace and the toolchain. */
export function strayLink(tree: ListedTree, { mounts }: Toolchain): string | undefined {
  return [...tree.paths()].find(
    (name) => tree.modeOf(name) === 'symlink' && leadsOutside(name, tree, mounts),
  );
}
