import { isUtf8 } from 'node:buffer';
import { ancestorsOf, type Change, type TreeView } from '../files.js';
import type { Draft } from './draft.js';
import type { Budget } from './limits.js';
import { PatchRefusal, quote } from './refusal.js';

const MAX_TARGET_BYTES = 1023;
/** Linux follows no more links than this in one path, so a longer chain leads nowhere. */
const MAX_LINKS_FOLLOWED = 40;

/** Refuses changes that a file system could not hold, or that would reach outside the workspace. */
export function checkLayout(changes: Change[], tree: TreeView, draft: Draft, budget: Budget): void {
  const deletedUnder = new Map<string, number>();
  for (const { path, content } of changes) {
    if (content) continue;
    for (const folder of ancestorsOf(path)) deletedUnder.set(folder, (deletedUnder.get(folder) ?? 0) + 1);
  }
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

/** Walks a path name by name, as the kernel does, since `..` after a symlink starts from where the link leads. */
function leadsOutside(path: string, draft: Draft, budget: Budget): boolean {
  const pending = path.split('/').reverse();
  const reached: string[] = [];
  let followed = 0;
  for (let name = pending.pop(); name !== undefined; name = pending.pop()) {
    if (name === '' || name === '.') continue;
    if (name === '..') {
      if (reached.pop() === undefined) return true;
      continue;
    }
    const here = reached.length > 0 ? `${reached.at(-1)}/${name}` : name;
    if (lookUp(here, draft, budget) !== 'symlink') {
      reached.push(here);
      continue;
    }
    if (++followed > MAX_LINKS_FOLLOWED) return false;
    const bytes = draft.read(here)?.bytes ?? Buffer.alloc(0);
    budget.spend('steps', 4 * bytes.length);
    const target = bytes.toString();
    if (target.startsWith('/')) return true;
    for (const part of target.split('/').reverse()) pending.push(part);
  }
  return false;
}
