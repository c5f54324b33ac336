// Folders that hold hidden tests or solutions: any environment's source, any package, any output folder or episode.
import fs from 'node:fs';
import path from 'node:path';
import { filesOfKind, host } from '../../ecosystems/registry.js';
import { RECEIPT_FILE, TASK_FILE } from '../../evidence/episode.js';
import { BUNDLE_FILE, INVENTORY_FILE, SOURCE_FILE } from '../../package/format.js';
import { entriesOf } from '../../tree/folder.js';

const MARKS = [[SOURCE_FILE], [BUNDLE_FILE, INVENTORY_FILE], [RECEIPT_FILE, TASK_FILE]];
const NOT_SEARCHED = new Set([
  '.git',
  ...filesOfKind('installed'),
  ...host.kinds.flatMap(({ byProducts = [] }) => byProducts),
]);

export function holdsInstalledPackages(folder: string): boolean {
  return filesOfKind('installed').includes(path.basename(folder));
}

function isGuarded(folder: string): boolean {
  const has = (name: string): boolean => fs.existsSync(path.join(folder, name));
  return MARKS.some((names) => names.every(has)) || holdsEvidence(folder);
}

function holdsEvidence(folder: string): boolean {
  return entriesOf(path.join(folder, '.shared')).some(({ name }) => name.startsWith('task-'));
}

/** The guarded folder that a path is, or lies in. */
export function guardedFolderOf(file: string): string | undefined {
  for (let at = fs.realpathSync(file); at !== path.dirname(at); at = path.dirname(at)) {
    if (isGuarded(at)) return at;
  }
  return undefined;
}

/** The guarded folders under a folder, and the files outside them. Installed packages are not looked into. */
export function survey(
  top: string,
  depth = Number.POSITIVE_INFINITY,
): { guarded: string[]; files: string[] } {
  const found = { guarded: [] as string[], files: [] as string[] };
  const visit = (folder: string, levelsLeft: number): void => {
    for (const entry of entriesOf(folder)) {
      const inner = path.join(folder, entry.name);
      if (entry.isFile()) found.files.push(inner);
      if (!entry.isDirectory() || NOT_SEARCHED.has(entry.name)) continue;
      if (isGuarded(inner)) found.guarded.push(inner);
      else if (levelsLeft > 1) visit(inner, levelsLeft - 1);
    }
  };
  visit(top, depth);
  return found;
}
