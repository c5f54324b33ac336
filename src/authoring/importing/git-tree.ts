// The files of a commit, read from git's objects, with those of its submodules that are checked out.
import { isUtf8 } from 'node:buffer';
import { LRUCache } from 'lru-cache';
import { sha256 } from '../../core/ids.js';
import { MiB } from '../../core/sizes.js';
import { type FileMode, pathProblem } from '../../tree/files.js';
import { type FileEntry, inOrder, Snapshot } from '../../tree/snapshot.js';
import { leadsOutside } from '../host-paths.js';
import type { Repository } from './repository.js';

const BATCH_BYTES = 32 * MiB;

interface Blob {
  mode: FileMode;
  id: string;
  size: number;
  /** A submodule's files lie in a repository of their own. */
  repository: Repository;
}

export interface CommitTree {
  tree: Snapshot;
  /** What a tree cannot hold, by path, and why. */
  leftOut: Map<string, string>;
}

// By git's id. Commits share most of their files, so each is hashed once.
const digests = new LRUCache<string, string>({ max: 1_000_000 });
const contents = new LRUCache<string, Buffer>({
  maxSize: 256 * MiB,
  sizeCalculation: ({ length }) => length + 1,
});

function modeOf(gitMode: string): FileMode {
  if (gitMode === '120000') return 'symlink';
  return Number.parseInt(gitMode, 8) & 0o100 ? 'executable' : 'file';
}

/** Reads one of some blobs, and with the same call to git as many of those after it as make a batch. */
function bytesAt(blobs: Blob[], index: number): Buffer {
  const { id, repository } = blobs[index] as Blob;
  const known = contents.get(id);
  if (known) return known;
  const ids = new Set<string>();
  for (let at = index, bytes = 0; bytes < BATCH_BYTES && blobs[at]?.repository === repository; at++) {
    const blob = blobs[at] as Blob;
    if (at > index && contents.has(blob.id)) continue;
    ids.add(blob.id);
    bytes += blob.size;
  }
  const read = repository.blobs([...ids]);
  // Copies, since a slice would keep the whole batch in memory.
  for (const [at, one] of [...ids].entries()) contents.set(one, Buffer.from(read[at] as Buffer));
  return read[0] as Buffer;
}

function listBlobs(
  repository: Repository,
  tree: string,
  prefix: string,
  leftOut: Map<string, string>,
): [string, Blob][] {
  const listing = repository.git(['ls-tree', '-r', '-l', '-z', '--full-tree', tree]).toString('latin1');
  return [...listing.matchAll(/(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g)].flatMap(
    ([, mode = '', id = '', size, raw = '']): [string, Blob][] => {
      const bytes = Buffer.from(raw, 'latin1');
      const path = prefix + bytes.toString();
      const problem = isUtf8(bytes) ? pathProblem(path) : 'has a name that is not UTF-8';
      if (!problem && mode !== '160000')
        return [[path, { mode: modeOf(mode), id, size: Number(size), repository }]];
      const submodule = problem ? undefined : repository.submodule(bytes.toString());
      const inner = submodule?.treeAt(id);
      if (submodule && inner) return listBlobs(submodule, inner, `${path}/`, leftOut);
      leftOut.set(path, problem ?? 'is a submodule that is not checked out (git submodule update --init)');
      return [];
    },
  );
}

export function readCommit(repository: Repository, commit: string): CommitTree {
  const leftOut = new Map<string, string>();
  const top = repository.treeAt(commit);
  const listed = top ? listBlobs(repository, top, '', leftOut) : [];
  const blobs = listed.map(([, blob]) => blob);
  const unhashed = blobs.filter(({ id }) => !digests.has(id));
  for (const [index, { id }] of unhashed.entries()) digests.set(id, sha256(bytesAt(unhashed, index)));
  const listing = inOrder(
    listed.map(([path, { mode, size, id }], index): [string, FileEntry & { index: number }] => [
      path,
      { mode, size, sha256: digests.get(id) ?? sha256(bytesAt(blobs, index)), index },
    ]),
  );
  const all = new Snapshot(
    () => listing,
    (path) => bytesAt(blobs, listing.get(path)?.index as number),
  );
  const strays = [...all.paths()].filter((path) => all.modeOf(path) === 'symlink' && leadsOutside(path, all));
  for (const path of strays) leftOut.set(path, 'is a symlink that leads outside the repository');
  return { tree: all.without(strays), leftOut };
}
