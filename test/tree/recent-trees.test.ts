import { expect, test, vi } from 'vitest';
import { textFile } from '../../src/tree/files.js';
import { RecentTrees } from '../../src/tree/recent-trees.js';
import { Snapshot } from '../../src/tree/snapshot.js';

const treeWith = (text) => Snapshot.of(['a', 'b', 'c'].map((name) => [name, textFile(name + text)]));

test('a tree is built once while it is in use, and again after others have taken its room', () => {
  const recent = new RecentTrees(16);
  const build = vi.fn(() => treeWith('first'));
  const first = recent.treeOf(build);
  expect(first.id).toBe(treeWith('first').id);
  expect(String(first.read('b').bytes)).toBe('bfirst');
  expect(build).toHaveBeenCalledTimes(1);

  for (const text of ['1', '2', '3', '4']) expect(recent.treeOf(() => treeWith(text)).files.size).toBe(3);
  expect([...first.contents()]).toEqual([...treeWith('first').contents()]);
  expect(build).toHaveBeenCalledTimes(2);
});
