import { isUtf8 } from 'node:buffer';
import {
  ancestorsOf,
  type Change,
  countByFolder,
  deletedPaths,
  type FileContent,
  type TreeView,
} from '../files.js';
import { exitOf } from '../links.js';
import type { Draft } from './draft.js';
import type { Budget } from './limits.js';
import { PatchRefusal, quote } from './refusal.js';

const MAX_TARGET_BYTES = 1023;

/** Refuses changes that a file system could not hold, or that would reach outside the workspace. */
export function checkLayout(changes: Change[], tree: TreeView, draft: Draft, budget: Budget): void {
  const deletedUnder = countByFolder(deletedPaths(changes));
  for (const { path, content } of changes) {
    if (!content) continue;
    checkFolders(path, draft, budget);
    if (tree.countUnder(path) > (deletedUnder.get(path) ?? 0)) {
      throw new PatchRefusal(
        'path_conflict',
        `${quote(path)} cannot be a file: it is a folder that still holds files.`,
      );
    }
    if (content.mode === 'symlink') checkSymlink(path, content.bytes, draft, budget);
  }
}

function lookUp(path: string, draft: Draft, budget: Budget): ReturnType<Draft['modeOf']> {
  budget.spend('steps', 8 + (path.length >> 3));
  return draft.modeOf(path);
}

function checkFolders(path: string, draft: Draft, budget: Budget): void {
  for (const folder of ancestorsOf(path)) {
    const mode = lookUp(folder, draft, budget);
    if (mode === 'symlink')
      throw new PatchRefusal('unsafe_path', `${quote(path)} lies beyond the symlink ${quote(folder)}.`);
    if (mode) throw new PatchRefusal('path_conflict', `${quote(path)} lies under the file ${quote(folder)}.`);
  }
}

function checkSymlink(path: string, target: Buffer, draft: Draft, budget: Budget): void {
  const refuse = (problem: string) =>
    new PatchRefusal('unsafe_symlink', `The symlink ${quote(path)} ${problem}.`);
  if (target.length === 0 || target.length > MAX_TARGET_BYTES || target.includes(0) || !isUtf8(target)) {
    throw refuse(`needs a target of 1 to ${MAX_TARGET_BYTES} bytes of text`);
  }
  if (leadsOutside(path, draft, budget))
    throw refuse(`points to ${quote(target.toString())}, which leads outside the workspace`);
}

function leadsOutside(path: string, draft: Draft, budget: Budget): boolean {
  const read = (link: string): FileContent | null => {
    const content = draft.read(link);
    budget.spend('steps', 4 * (content?.bytes.length ?? 0));
    return content;
  };
  return exitOf(path, { modeOf: (step) => lookUp(step, draft, budget), read }) !== undefined;
}
