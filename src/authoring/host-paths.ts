// Where a task touches the host: its toolchain folders, its programs and its symlinks.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import { host } from '../ecosystems/registry.js';
import { SYSTEM_FOLDERS } from '../toolchain/host/installation.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { isWithin, type ListedTree, type TreeView, WORKSPACE } from '../tree/files.js';
import { exitOf } from '../tree/links.js';

const SANDBOX_FOLDERS = [WORKSPACE, '/dev', ...SYSTEM_FOLDERS];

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
    [WORKSPACE, '/tmp', '/proc', '/dev', '/run', '/etc'].some((own) => isWithin(own, folder)) ||
    isWithin(folder, WORKSPACE)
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
  if (!path.isAbsolute(program) || isWithin(program, WORKSPACE)) return run;
  if (!fs.existsSync(program))
    throw new TrvsError(
      'TOOLCHAIN_MISSING',
      `The program ${program} does not exist. Install it, or correct the path.`,
      { program },
    );
  const home = host.homeOf(program);
  hints.push(path.dirname(program) === path.join(home, 'bin') ? home : program);
  return [path.basename(program), ...words];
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
