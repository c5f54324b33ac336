import { decodeText } from '../core/text.js';

/** Where code finds its tree in a sandbox. */
export const WORKSPACE = '/workspace';

export type FileMode = 'file' | 'executable' | 'symlink';

/** A symlink's bytes are its target. */
export interface FileContent {
  mode: FileMode;
  bytes: Buffer;
}

/** What a path holds after an edit; null when it was deleted. */
export interface Change {
  path: string;
  content: FileContent | null;
}

/** A read-only file tree. Paths are relative, with `/` between names. No call depends on the tree's size. */
export interface TreeView {
  modeOf(path: string): FileMode | undefined;
  read(path: string): FileContent | undefined;
  /** How many files lie under a folder, at any depth; 0 when there is no such folder. */
  countUnder(folder: string): number;
}

/** The folders above a path, outermost first. */
export function ancestorsOf(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) {
    folders.push(path.slice(0, end));
  }
  return folders;
}

/** How many of some files lie under each folder, at any depth. The top is ''. */
export function countByFolder(paths: Iterable<string>): Map<string, number> {
  const directly = new Map<string, number>();
  for (const path of paths) {
    const prefix = path.slice(0, path.lastIndexOf('/') + 1);
    directly.set(prefix, (directly.get(prefix) ?? 0) + 1);
  }
  const counts = new Map<string, number>();
  for (const [prefix, count] of directly) {
    for (const folder of ['', ...ancestorsOf(prefix)]) counts.set(folder, (counts.get(folder) ?? 0) + count);
  }
  return counts;
}

export function deletedPaths(changes: Change[]): string[] {
  return changes.filter(({ content }) => !content).map(({ path }) => path);
}

const MAX_PATH_BYTES = 1024;
const MAX_NAME_BYTES = 255;

/** Why a path cannot name a file inside a workspace, or undefined when it can. */
export function pathProblem(path: string): string | undefined {
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `is longer than ${MAX_PATH_BYTES} bytes`;
  if (path.includes('\0') || !path.isWellFormed()) return 'is not valid text';
  if (path.startsWith('/')) return 'is absolute';
  for (const name of path.split('/')) {
    if (name === '..') return 'leaves the workspace';
    if (name === '' || name === '.') return 'has an empty or "." part';
    if (name.toLowerCase() === '.git') return 'is inside .git';
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) return `has a name longer than ${MAX_NAME_BYTES} bytes`;
  }
  return undefined;
}

export interface ListedTree extends TreeView {
  paths(): Iterable<string>;
}

/** Trees laid over each other, the top one first. A file that several hold is counted in each. */
export function stackTrees(trees: ListedTree[]): ListedTree {
  const holder = (path: string): ListedTree | undefined => trees.find((tree) => tree.modeOf(path));
  return {
    modeOf: (path) => holder(path)?.modeOf(path),
    read: (path) => holder(path)?.read(path),
    countUnder: (folder) => trees.reduce((count, tree) => count + tree.countUnder(folder), 0),
    paths: () => new Set(trees.flatMap((tree) => [...tree.paths()])),
  };
}

/** Whether a path, relative or absolute, is `folder` or lies under it. */
export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

export function textFile(text: string): FileContent {
  return { mode: 'file', bytes: Buffer.from(text) };
}

/** The keys of a JSON file, or undefined when it holds no object. */
export function parseJsonObject(
  content: FileContent | null | undefined,
): Record<string, unknown> | undefined {
  if (!content || content.mode === 'symlink') return undefined;
  try {
    const value: unknown = JSON.parse(decodeText(content.bytes));
    return value instanceof Object ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}
