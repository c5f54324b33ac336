// Who else may read a folder. What is made from it must not be open to more.
import fs from 'node:fs';
import path from 'node:path';
import { isWithin } from './files.js';
import { entriesOf } from './folder.js';

const [GROUP, OTHERS] = [0o070, 0o007];

/** The classes that have all of `rights`, as the mode bits of a folder whose group is `gid`. */
function classesWith(rights: number, stat: fs.Stats, gid: number): number {
  const others = (stat.mode & rights) === rights;
  const group = stat.gid === gid ? ((stat.mode >> 3) & rights) === rights : others;
  return (group ? GROUP : 0) | (others ? OTHERS : 0);
}

/** A closed folder above both keeps people out of both alike. */
function classesThatReach(source: string, target: string, gid: number): number {
  const above = path.dirname(source);
  if (isWithin(target, above)) return GROUP | OTHERS;
  return classesWith(1, fs.statSync(above), gid) & classesThatReach(above, target, gid);
}

function classesThatRead(file: string, gid: number, isDeep: boolean): number {
  const stat = fs.lstatSync(file);
  let classes = classesWith(stat.isDirectory() ? 5 : 4, stat, gid);
  for (const { name } of isDeep && stat.isDirectory() ? entriesOf(file) : [])
    if (classes !== 0 && name !== '.git') classes &= classesThatRead(`${file}/${name}`, gid, true);
  return classes;
}

/** Closes a folder to its group and to others, unless they can read each source and, if `isDeep`, all that is in it. */
export function closeLike(folder: string, sources: string[], isDeep = false): void {
  const { mode, gid } = fs.statSync(folder);
  const target = fs.realpathSync(folder);
  const open = sources
    .filter((source) => fs.existsSync(source))
    .map((source) => fs.realpathSync(source))
    .reduce(
      (classes, source) =>
        classes & classesThatReach(source, target, gid) & classesThatRead(source, gid, isDeep),
      GROUP | OTHERS,
    );
  const closed = mode & (0o7700 | open);
  if (closed !== (mode & 0o7777)) fs.chmodSync(folder, closed);
}
