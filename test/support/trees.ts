import { withId } from '../../src/core/documents.js';
import { sha256 } from '../../src/core/ids.js';
import { Task } from '../../src/task/task.js';
import { textFile } from '../../src/tree/files.js';
import { Snapshot } from '../../src/tree/snapshot.js';

/** A tree in memory, of `{path: text}`. */
export function treeOf(files) {
  return Snapshot.of(Object.entries(files).map(([path, text]) => [path, textFile(text)]));
}

/** Enough distinct files that a tree is worth sharing. */
export function manyFiles(count, seed = '') {
  return Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`lib/d${n % 20}/f${n}`, `${sha256(seed + n)}\n`.repeat(24)]),
  );
}

/** Where the cache keeps a tree that a sandbox was given. */
export function cachedFolderOf(...trees) {
  return `${process.env.XDG_CACHE_HOME}/trvs/layers/tree-${sha256(trees.map(({ id }) => id).join())}`;
}

/** A task with other values in its document, as a later release could have sealed it. */
export function resealed(task, changes) {
  const { task_id: _, ...document } = task.document;
  return new Task(withId('task', { ...document, ...changes }), task, task.data);
}

/** Where the cache keeps a tree that shares no file: the hidden files, or an agent's subject. */
export function wholeCopyOf(tree) {
  return cachedFolderOf(tree).replace('/tree-', '/whole-');
}
