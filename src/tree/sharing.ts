// Divides trees into layers, so that what they have in common is stored once. A tree's layers hold its own files
// and no others: a later tree of a repository holds an earlier task's fix, and must never travel with that task.
import { crc32 } from 'node:zlib';
import { KiB, MiB } from '../core/sizes.js';
import { type FileEntry, isSameEntry, type Snapshot } from './snapshot.js';

/** Less than this saves too little to be worth a file, and a link in every episode. */
const LEAST_SHARED_BYTES = 8 * KiB;
const MAX_SHARED_LAYERS = 12;
const LEAST_SLICED_BYTES = MiB;
const HEADER_BYTES = 512;

/** A tree, with the files that no layer holds yet. */
interface Remainder {
  tree: Snapshot;
  paths: string[];
  layers: Snapshot[];
}

function bytesOf(tree: Snapshot, paths: string[]): number {
  const { files } = tree;
  return paths.reduce((sum, path) => sum + HEADER_BYTES + (files.get(path) as FileEntry).size, 0);
}

function commonPaths({ tree, paths }: Remainder, others: Remainder[]): string[] {
  const [own, ...listings] = [tree.files, ...others.map((other) => other.tree.files)];
  return paths.filter((path) =>
    listings.every((other) => isSameEntry(own.get(path) as FileEntry, other.get(path))),
  );
}

function slices(paths: string[], count: number): string[][] {
  const parts = Array.from({ length: count }, (): string[] => []);
  for (const path of paths) parts[crc32(path) % count]?.push(path);
  return parts.filter((part) => part.length > 0);
}

/** Moves the files that a whole group has in common to a layer. */
function takeCommon(group: Remainder[], sliceCount: number): void {
  const [first, ...others] = group as [Remainder, ...Remainder[]];
  const common = commonPaths(first, others);
  const bytes = bytesOf(first.tree, common);
  if (others.length > 0 ? bytes < LEAST_SHARED_BYTES : bytes === 0 && first.layers.length > 0) return;
  const isSliced = bytes >= LEAST_SLICED_BYTES && first.layers.length < sliceCount / 2;
  const layers = (isSliced ? slices(common, sliceCount) : [common]).map((paths) =>
    paths.length === first.tree.files.size ? first.tree : first.tree.only(paths),
  );
  const taken = new Set(common);
  for (const remainder of group) {
    remainder.layers.push(...layers);
    remainder.paths = remainder.paths.filter((path) => !taken.has(path));
  }
}

/** Lines the trees up by likeness, and cuts where it drops most: between repositories, or else in the middle. */
function halves(group: Remainder[]): Remainder[][] {
  const rankedBy = (end: Remainder): { one: Remainder; shared: number }[] =>
    group
      .map((one) => ({ one, shared: bytesOf(one.tree, commonPaths(one, [end])) }))
      .sort((a, b) => b.shared - a.shared);
  const ranked = rankedBy(rankedBy(group[0] as Remainder).at(-1)?.one as Remainder);
  const evenness = (ranked[0]?.shared ?? 0) / 100 + 1;
  let best = { at: 1, merit: 0 };
  for (let at = 1; at < ranked.length; at++) {
    const drop = (ranked[at - 1]?.shared ?? 0) - (ranked[at]?.shared ?? 0);
    const merit = (drop + evenness) * at * (ranked.length - at);
    if (merit > best.merit) best = { at, merit };
  }
  return [ranked.slice(0, best.at), ranked.slice(best.at)].map((half) => half.map(({ one }) => one));
}

/**
 * Gives each tree's layers, by its id. A tree's first large layer is cut into `sliceCount`, by path. Most of those
 * stay as they are when another tree joins, so an output folder that has them already needs no second copy.
 */
export function shareFiles(trees: Snapshot[], sliceCount = 1): Map<string, Snapshot[]> {
  const distinct = [...new Map(trees.map((tree) => [tree.id, tree])).values()];
  const all = distinct.map((tree): Remainder => ({ tree, paths: [...tree.paths()], layers: [] }));
  const groups = all.length > 0 ? [all] : [];
  for (const group of groups) {
    takeCommon(group, sliceCount);
    if (group.length === 1) continue;
    const mayShare = ({ tree, paths, layers }: Remainder): boolean =>
      layers.length < sliceCount + MAX_SHARED_LAYERS && bytesOf(tree, paths) >= LEAST_SHARED_BYTES;
    const open = new Set(group.filter(mayShare));
    for (const one of group) if (!open.has(one) || open.size === 1) groups.push([one]);
    if (open.size > 1) groups.push(...(open.size < group.length ? [[...open]] : halves(group)));
  }
  return new Map(all.map(({ tree, layers }) => [tree.id, layers]));
}
