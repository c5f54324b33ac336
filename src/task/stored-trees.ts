// How a package or an episode says which layers make up its trees. No id depends on it.
import * as z from 'zod';
import { StoredTree } from '../tree/layer.js';
import type { Snapshot } from '../tree/snapshot.js';
import { snapshotId } from './document.js';

const MAX_LAYERS = 1000;

/** By tree. One that is not listed is the layer of its own id. */
export const layerListsSchema = z.record(snapshotId, z.array(snapshotId).min(1).max(MAX_LAYERS));

export type LayerLists = z.infer<typeof layerListsSchema>;

export function layerListsOf(trees: Iterable<[id: string, layers: Snapshot[]]>): LayerLists {
  const divided = [...trees].filter(([, layers]) => layers.length > 1);
  return Object.fromEntries(divided.map(([id, layers]) => [id, layers.map((layer) => layer.id)]));
}

export function storedTrees(lists: LayerLists, folder: string): (id: string) => StoredTree {
  return (id) => new StoredTree(id, lists[id] ?? [id], folder);
}
