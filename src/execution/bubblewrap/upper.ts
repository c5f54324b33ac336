// An overlay's upper folder holds all that differs from the layers, so its cost owes nothing to their size.
import fs from 'node:fs';
import { ancestorsOf, type Change, type TreeView } from '../../tree/files.js';
import type { FolderWriter } from '../../tree/folder.js';

/** The paths to hide: each deleted file, or the outermost folder that the deletions leave empty, as git does. */
function pathsToHide(changes: Change[], base: TreeView): Set<string> {
  const written = new Set(changes.filter(({ content }) => content).map(({ path }) => path));
  const inUse = new Set([...written].flatMap(ancestorsOf));
  const deleted = changes.filter(({ content }) => !content).map(({ path }) => path);
  const goneUnder = new Map<string, number>();
  for (const folder of deleted.flatMap(ancestorsOf)) goneUnder.set(folder, (goneUnder.get(folder) ?? 0) + 1);
  const isGone = (folder: string): boolean =>
    written.has(folder) || (!inUse.has(folder) && goneUnder.get(folder) === base.countUnder(folder));
  // A file or folder that is written in a path's place hides it already.
  return new Set(
    deleted
      .map((path) => ancestorsOf(path).find(isGone) ?? path)
      .filter((path) => !written.has(path) && !inUse.has(path)),
  );
}

export function writeUpper(
  writer: FolderWriter,
  changes: Change[],
  base: () => TreeView,
  whiteout: string,
): void {
  for (const { path, content } of changes) if (content) writer.write(`upper/${path}`, content, null);
  if (changes.every(({ content }) => content)) return;
  for (const path of pathsToHide(changes, base())) fs.linkSync(whiteout, writer.place(`upper/${path}`));
}

/** Whether the upper folder has this file, or something other than a folder above it. No symlink is followed. */
export function isCopiedUp(upper: string, path: string): boolean {
  try {
    for (const step of [...ancestorsOf(path), path]) {
      const stat = fs.lstatSync(`${upper}/${step}`, { throwIfNoEntry: false });
      if (!stat?.isDirectory()) return stat !== undefined;
    }
  } catch {
    // A folder above it was made unreadable.
  }
  return true;
}
