import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { filesOfKind } from '../../ecosystems/registry.js';
import { covering } from '../../task/protection.js';
import { type FileContent, isWithin, pathProblem } from '../../tree/files.js';
import { isFolder, listFolder } from '../../tree/folder.js';
import { FolderReader } from '../../tree/folder-snapshot.js';
import { Snapshot } from '../../tree/snapshot.js';
import { leadsOutside } from '../host-paths.js';
import type { Repository } from './repository.js';

/** A folder of the checkout that the tests need and git does not track. */
export interface Dependency {
  /** Its place in the workspace. */
  at: string;
  tree: Snapshot;
  /** Symlinks that would lead nowhere in a workspace. */
  leftOut: string[];
}

/** A link into the checkout has to lead into the workspace. */
function linksIntoCheckout(tree: Snapshot, checkout: string, at: string): [string, FileContent][] {
  return [...tree.paths()].flatMap((name): [string, FileContent][] => {
    const target = tree.modeOf(name) === 'symlink' ? String(tree.read(name)?.bytes) : '';
    if (!isWithin(target, checkout)) return [];
    const relative = path.relative(path.dirname(path.join(checkout, at, name)), target) || '.';
    return [[name, { mode: 'symlink', bytes: Buffer.from(relative) }]];
  });
}

function readDependency(repository: Repository, at: string, reader: FolderReader): Dependency {
  const folder = fs.realpathSync(path.join(repository.folder, at));
  // Tracked files come from the commit. The checkout's, and what tools have made of them, may hold the fix.
  const tracked = new Set(repository.trackedFiles(`:(literal)${at}`));
  const isCache = covering(filesOfKind('caches'));
  const names = listFolder(folder).filter((name) => !isCache(name) && !tracked.has(`${at}/${name}`));
  const asIs = reader.readFiles(folder, names);
  const tree = Snapshot.overlay([Snapshot.of(linksIntoCheckout(asIs, repository.folder, at)), asIs]);
  const placed = tree.under(at);
  const leftOut = [...placed.paths()].filter(
    (name) => placed.modeOf(name) === 'symlink' && leadsOutside(name, placed),
  );
  return { at, tree: tree.without(leftOut.map((name) => name.slice(at.length + 1))), leftOut };
}

function workspacePathOf(repository: Repository, folder: string): string {
  const at = path.relative(repository.folder, folder);
  if (!pathProblem(at) && isFolder(folder)) return at;
  const message = `--dependencies: ${folder} is no folder inside ${repository.folder}. Install the dependencies there, or name a folder elsewhere with --toolchain.`;
  throw new TrvsError('USAGE_INVALID', message, { folder });
}

export function readDependencies(repository: Repository, folders: string[]): Dependency[] {
  const all = [...new Set(folders.map((folder) => workspacePathOf(repository, folder)))];
  const reader = new FolderReader();
  return all
    .filter((at) => !all.some((outer) => outer !== at && isWithin(at, outer)))
    .sort()
    .map((at) => readDependency(repository, at, reader))
    .filter(({ tree }) => tree.files.size > 0);
}
