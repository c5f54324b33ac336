import { LRUCache } from 'lru-cache';
import { KiB } from '../core/sizes.js';
import { listMembers, type Member, withArchive } from './archive.js';
import { ancestorsOf } from './files.js';

const MAX_FILES_INDEXED = 500_000;

/** Where each file lies in a layer's archive. Every whole copy of a layer has the same bytes, and so one index. */
export interface LayerIndex {
  members: Map<string, Member>;
  filesUnder: Map<string, number>;
}

const indexes = new LRUCache<string, LayerIndex>({
  maxSize: MAX_FILES_INDEXED,
  // The cap lets the largest layer in too.
  sizeCalculation: ({ members }) => Math.min(members.size + 1, MAX_FILES_INDEXED / 2),
});

export function rememberIndex(id: string, members: Iterable<Member>): LayerIndex {
  const index: LayerIndex = { members: new Map(), filesUnder: new Map() };
  const filesIn = new Map<string, number>();
  for (const member of members) {
    index.members.set(member.path, member);
    const prefix = member.path.slice(0, member.path.lastIndexOf('/') + 1);
    filesIn.set(prefix, (filesIn.get(prefix) ?? 0) + 1);
  }
  for (const [prefix, count] of filesIn) {
    for (const folder of ['', ...ancestorsOf(prefix)])
      index.filesUnder.set(folder, (index.filesUnder.get(folder) ?? 0) + count);
  }
  indexes.set(id, index);
  return index;
}

/** `file` must have been verified. */
export function indexOf(id: string, file: string): LayerIndex {
  return (
    indexes.get(id) ?? withArchive(file, 32 * KiB, (read, size) => rememberIndex(id, listMembers(read, size)))
  );
}
