// An overlay's upper folder holds all that differs from the layers, so its cost owes nothing to their size.
import fs from 'node:fs';
import { isShortage } from '../../core/errors.js';
import type { Steps } from '../../core/slices.js';
import { ancestorsOf, type Change, countByFolder, deletedPaths, type TreeView } from '../../tree/files.js';
import type { FolderWriter } from '../../tree/folder.js';

/** The paths to hide: each unwanted file, or the outermost folder that is left empty, as git does. */
function pathsToHide(changes: Change[], strays: string[], base: TreeView): Set<string> {
  const written = new Set(changes.filter(({ content }) => content).map(({ path }) => path));
  const inUse = countByFolder(written);
  const deleted = deletedPaths(changes);
  const goneUnder = countByFolder(deleted);
  const isGone = (folder: string): boolean =>
    written.has(folder) || (!inUse.has(folder) && (goneUnder.get(folder) ?? 0) === base.countUnder(folder));
  // A hidden file may have taken the place of a stray, or of a folder above it.
  const isCovered = (path: string): boolean =>
    base.countUnder(path) > 0 || [...ancestorsOf(path), path].some((step) => base.modeOf(step));
  // A file or folder that is written in a path's place hides it already.
  return new Set(
    [...deleted, ...strays.filter((path) => !isCovered(path))]
      .map((path) => ancestorsOf(path).find(isGone) ?? path)
      .filter((path) => !written.has(path) && !inUse.has(path)),
  );
}

/** `strays` are files of the lower folders that are no part of `base`. */
export function* writeUpper(
  writer: FolderWriter,
  changes: Change[],
  strays: string[],
  base: TreeView,
  whiteout: string,
): Steps {
  for (const { path, content } of changes) if (content) yield writer.write(`upper/${path}`, content, null);
  for (const path of pathsToHide(changes, strays, base))
    yield fs.linkSync(whiteout, writer.place(`upper/${path}`));
}

/** Whether the upper folder has this file, or something other than a folder above it. No symlink is followed. */
export function isCopiedUp(upper: string, path: string): boolean {
  try {
    for (const step of [...ancestorsOf(path), path]) {
      const stat = fs.lstatSync(`${upper}/${step}`, { throwIfNoEntry: false });
      if (!stat?.isDirectory()) return stat !== undefined;
    }
  } catch (error) {
    if (isShortage(error)) throw error;
    // A folder above it was made unreadable.
  }
  return true;
}
