import fc from 'fast-check';
import { expect, test } from 'vitest';
import { archiveSize } from '../../src/tree/archive.js';
import { shareFiles } from '../../src/tree/sharing.js';
import { shareVariants } from '../../src/tree/variants.js';
import { manyFiles, treeOf } from '../support/trees.js';

const distinctLayers = (trees) =>
  new Map([...shareFiles(trees, 24).values()].flat().map((layer) => [layer.id, layer]));
const bytesOf = (layers) => [...layers].reduce((sum, layer) => sum + archiveSize(layer), 0);

/** The trees of a repository in which each commit changes three files and adds one. */
function history(length, seed = '') {
  const files = manyFiles(1000, seed);
  const names = Object.keys(files);
  return Array.from({ length }, (_, commit) => {
    for (const step of [1, 2, 3]) files[names[(commit * 37 * step) % 1000]] += `commit ${commit}\n`;
    files[`new/${commit}`] = seed;
    return treeOf(files);
  });
}

test("a tree's layers hold its own files, each once, and no other", () => {
  const path = fc.constantFrom(...'abcdefgh');
  const files = fc.dictionary(
    path,
    fc.constantFrom('', 'x'.repeat(5000), 'y'.repeat(5000), 'z'.repeat(600_000)),
  );
  const property = fc.property(fc.array(files, { maxLength: 9 }), (all) => {
    const trees = all.map(treeOf);
    const layers = shareFiles(trees, 4);
    for (const tree of trees) {
      const held = layers.get(tree.id).flatMap((layer) => [...layer.files]);
      expect(held.sort(([a], [b]) => (a < b ? -1 : 1))).toEqual([...tree.files]);
      expect(layers.get(tree.id).length).toBeGreaterThan(0);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 150 });
});

test('the trees of three repositories, in any order, cost little more than three', () => {
  const trees = ['a', 'b', 'c'].flatMap((seed) => history(40, seed)).sort((a, b) => (a.id < b.id ? -1 : 1));
  expect(bytesOf(distinctLayers(trees).values())).toBeLessThan(3 * 2 * archiveSize(trees[0]));
  expect(Math.max(...[...shareFiles(trees, 24).values()].map(({ length }) => length))).toBeLessThanOrEqual(
    36,
  );
});

test('most layers stay as they are when a tree joins', () => {
  const [first, second] = history(2);
  const before = distinctLayers([first]);
  const added = [...distinctLayers([first, second]).values()].filter(({ id }) => !before.has(id));
  expect(bytesOf(added)).toBeLessThan(archiveSize(first) / 5);
});

test('variants of one tree cost their own files, and hold no other', () => {
  const files = manyFiles(400);
  const names = Object.keys(files);
  const trees = Array.from({ length: 300 }, (_, n) => {
    const { [names[(n * 7) % 400]]: _gone, ...rest } = files;
    return treeOf({ ...rest, [names[(n * 13) % 400]]: `bug ${n}`, ...(n % 5 === 0 && { added: `${n}` }) });
  });
  const shared = shareVariants([treeOf(manyFiles(400, 'other')), ...trees]);
  expect([...shared.keys()]).toEqual(trees.map(({ id }) => id));
  for (const tree of trees) {
    const held = shared
      .get(tree.id)
      .flatMap((layer) => [...layer.files].map(([path, { sha256 }]) => path + sha256));
    expect(held.sort().join()).toBe(
      [...tree.files]
        .map(([path, { sha256 }]) => path + sha256)
        .sort()
        .join(),
    );
    expect(shared.get(tree.id).length).toBeLessThan(32);
  }
  const distinct = new Map([...shared.values()].flat().map((layer) => [layer.id, layer]));
  expect(bytesOf(distinct.values())).toBeLessThan(7 * archiveSize(trees[0]));
});
