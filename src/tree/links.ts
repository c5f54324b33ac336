import { posix } from 'node:path';
import type { FileContent, FileMode } from './files.js';

/** Linux follows no more links than this in one path, so a longer chain leads nowhere. */
const MAX_LINKS_FOLLOWED = 40;

interface Links {
  modeOf(path: string): FileMode | undefined;
  read(path: string): FileContent | null | undefined;
}

/**
 * Where a symlink ends up: undefined inside the tree, or else the place outside it. It walks name by name, as the
 * kernel does, since `..` after a symlink starts from where the link leads.
 */
export function exitOf(link: string, tree: Links): string | undefined {
  const ahead = link.split('/').reverse();
  const reached: string[] = [];
  const outside = (start: string): string => posix.join(start, ahead.reverse().join('/'));
  let followed = 0;
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    if (name === '..' && reached.pop() === undefined) return outside('/');
    if (name === '..' || name === '.' || name === '') continue;
    const here = reached.length > 0 ? `${reached.at(-1)}/${name}` : name;
    if (tree.modeOf(here) !== 'symlink') {
      reached.push(here);
      continue;
    }
    if (++followed > MAX_LINKS_FOLLOWED) return undefined;
    const target = tree.read(here)?.bytes.toString() ?? '';
    if (target.startsWith('/')) return outside(target);
    for (const part of target.split('/').reverse()) ahead.push(part);
  }
  return undefined;
}
