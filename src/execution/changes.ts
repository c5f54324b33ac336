import fs from 'node:fs';
import { codeOf } from '../core/errors.js';
import { MiB } from '../core/sizes.js';
import { ancestorsOf, type Change, type ListedTree, pathProblem } from '../tree/files.js';
import { isSameContent, readContent } from '../tree/folder.js';

const MAX_CHANGED_BYTES = 64 * MiB;
const MAX_CHANGED_FILES = 50_000;

type Listing = Map<string, fs.Dirent>;

/** What code can do to its own files: take away the right to read them, or name them in bytes that are not UTF-8. */
function assertIsUnreadable(error: unknown): void {
  if (!['EACCES', 'ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')) throw error;
}

function listingOf(folder: string): Listing | undefined {
  try {
    return new Map(fs.readdirSync(folder, { withFileTypes: true }).map((entry) => [entry.name, entry]));
  } catch (error) {
    assertIsUnreadable(error);
    return undefined;
  }
}

function isFileOrLink(entry: fs.Dirent): boolean {
  return entry.isFile() || entry.isSymbolicLink();
}

/** `listings` has the folders that were looked into, by prefix; the rest are as they were. */
function wasDeleted(path: string, listings: Map<string, Listing>): boolean {
  let prefix = '';
  for (const step of [...ancestorsOf(path), path]) {
    const listing = listings.get(prefix);
    if (!listing) return false;
    const entry = listing.get(step.slice(prefix.length));
    if (!entry || !(step === path ? isFileOrLink(entry) : entry.isDirectory())) return true;
    prefix = `${step}/`;
  }
  return false;
}

/** Counting shows that a folder has all its entries, which spares most workspaces a walk over every path. */
function hasLostEntries(prefix: string, listing: Listing, base: ListedTree): boolean {
  let accounted = 0;
  for (const [name, entry] of listing) {
    if (entry.isDirectory()) accounted += base.countUnder(prefix + name);
    else if (isFileOrLink(entry) && base.modeOf(prefix + name)) accounted++;
  }
  return accounted < base.countUnder(prefix.slice(0, -1));
}

/**
 * How the folder `current` differs from `base`. Only names that `touched` also has are read: an overlay's
 * upper folder, or `current` itself. Nothing may be running there, or a symlink could be swapped in.
 */
export function findChanges(
  current: string,
  touched: string,
  base: ListedTree,
  skip: (path: string, size?: number) => boolean,
): Change[] | null {
  const changes: Change[] = [];
  const listings = new Map<string, Listing>();
  const prefixes = [''];
  let bytes = 0;
  for (const prefix of prefixes) {
    const listing = listingOf(`${current}/${prefix}`);
    if (!listing) continue;
    listings.set(prefix, listing);
    for (const name of listingOf(`${touched}/${prefix}`)?.keys() ?? []) {
      const [entry, path] = [listing.get(name), prefix + name];
      if (!entry || skip(entry.isDirectory() ? `${path}/` : path) || pathProblem(path)) continue;
      if (entry.isDirectory()) prefixes.push(`${path}/`);
      if (!isFileOrLink(entry)) continue;
      try {
        const stat = fs.lstatSync(`${current}/${path}`);
        if (skip(path, stat.size)) continue;
        const before = base.read(path);
        if (stat.size > MAX_CHANGED_BYTES && stat.size !== before?.bytes.length) return null;
        const content = readContent(`${current}/${path}`);
        if (isSameContent(before, content)) continue;
        bytes += stat.size;
        changes.push({ path, content });
      } catch (error) {
        assertIsUnreadable(error);
      }
      if (bytes > MAX_CHANGED_BYTES || changes.length > MAX_CHANGED_FILES) return null;
    }
  }
  const mayHaveDeleted = [...listings].some(([prefix, listing]) => hasLostEntries(prefix, listing, base));
  for (const path of mayHaveDeleted ? base.paths() : [])
    if (wasDeleted(path, listings) && !skip(path)) changes.push({ path, content: null });
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
}
