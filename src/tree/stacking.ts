// Keeps a tree as its differences from folders that are there already. Those folders hold files that the tree does
// not, so this suits only the source and the cache, which no candidate or episode gets.
import { KiB } from '../core/sizes.js';
import { isSameEntry, type Listing, overlayListings } from './snapshot.js';

const BLOCK_BYTES = 4 * KiB;
/** A smaller tree stays one plain folder. */
const LEAST_STACKED_BYTES = 512 * KiB;

export interface Stacking<Folder> {
  /** The top one first. With none, `written` is the whole tree. */
  below: Folder[];
  /** The files for a new folder on top, in order. */
  written: string[];
  /** Files that then show and are not the tree's. */
  strays: string[];
}

export interface StackLimits {
  depth: number;
  strays: number;
}

function diskBytes(listing: Listing, paths: Iterable<string> = listing.keys()): number {
  let bytes = 0;
  for (const path of paths) bytes += Math.max(listing.get(path)?.size ?? 0, BLOCK_BYTES);
  return bytes;
}

export function isWorthStacking(tree: Listing): boolean {
  return diskBytes(tree) >= LEAST_STACKED_BYTES;
}

export function stackOn<Folder extends { files: Listing }>(tree: Listing, below: Folder[]): Stacking<Folder> {
  const shown = overlayListings(below.map(({ files }) => files));
  const written = [...tree].filter(([path, entry]) => !isSameEntry(entry, shown.get(path)));
  const after = written.length > 0 ? overlayListings([new Map(written), shown]) : shown;
  return {
    below,
    written: written.map(([path]) => path),
    strays: [...after.keys()].filter((path) => !tree.has(path)),
  };
}

/** The cheapest way to keep a tree: on one of these stacks, on the bottom of one that is full, or else whole. */
export function bestStacking<Folder extends { files: Listing }>(
  tree: Listing,
  stacks: Folder[][],
  limits: StackLimits,
): Stacking<Folder> {
  const cost = ({ written }: Stacking<Folder>): number => diskBytes(tree, written);
  const [nearest] = stacks.map((below) => stackOn(tree, below)).sort((a, b) => cost(a) - cost(b));
  const isFull = nearest && nearest.below.length >= limits.depth && nearest.written.length > 0;
  const best = isFull ? stackOn(tree, nearest.below.slice(-1)) : nearest;
  if (best && cost(best) <= diskBytes(tree) / 2 && best.strays.length <= limits.strays) return best;
  return { below: [], written: [...tree.keys()], strays: [] };
}
