// An unpacked layer is a folder of numbered files and this index. No path of an archive is ever a path on the host.
export const LAYER_INDEX = 'index.json';
export const MAX_IMAGE_ENTRIES = 2_000_000;
/** The unpacker's exit code when a blob is not the one that its digest names. */
export const BLOB_CHANGED = 3;

/** In the archive's order. A file's content lies under the number of its entry. */
export type LayerEntry =
  | [kind: 'folder', path: string]
  | [kind: 'file', path: string, size: number]
  | [kind: 'symlink' | 'link', path: string, target: string];
