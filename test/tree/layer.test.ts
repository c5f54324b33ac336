import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { archiveSize, writeArchive } from '../../src/tree/archive.js';
import { listFolder, readContent } from '../../src/tree/folder.js';
import { FolderReader } from '../../src/tree/folder-snapshot.js';
import { Layer, StoredTree } from '../../src/tree/layer.js';
import { scratch, writeFiles } from '../support/files.js';
import { treeOf } from '../support/trees.js';

const contents = (folder) => listFolder(folder).map((name) => [name, readContent(`${folder}/${name}`)]);
const idOf = (folder) => new FolderReader().read(folder).id;

function store(tree, folder = scratch()) {
  const layer = new Layer(tree.id, folder);
  writeArchive(layer.file, tree.contents());
  return layer;
}
const storeFolder = (source) => store(new FolderReader().read(source));

test('tar unpacks a layer into the tree that was stored, and so does the reader', async () => {
  const name = fc.string({
    unit: fc.constantFrom('a', 'B', ' ', 'é', '∞', '\n', '-', 'x'.repeat(30)),
    minLength: 1,
    maxLength: 6,
  });
  const entry = fc.record({
    folders: fc.array(name, { maxLength: 3 }),
    name,
    bytes: fc.uint8Array({ maxLength: 1100, size: 'max' }),
    kind: fc.nat(2),
  });
  const property = fc.asyncProperty(fc.array(entry, { maxLength: 8 }), async (entries) => {
    const source = scratch();
    for (const [index, { folders, name, bytes, kind }] of entries.entries()) {
      const path = [...folders, `${name}.${index}`].join('/');
      writeFiles(source, { [path]: bytes });
      if (kind === 1) fs.chmodSync(`${source}/${path}`, 0o700);
      if (kind === 2) fs.symlinkSync(path, `${source}/link${index}`);
    }
    const stored = storeFolder(source);
    expect(archiveSize(stored)).toBe(fs.statSync(stored.file).size);
    const unpacked = scratch();
    execFileSync('tar', ['-xf', stored.file, '-C', unpacked]);
    expect(contents(unpacked)).toEqual(contents(source));
    const copy = new Layer(stored.id, scratch());
    fs.copyFileSync(stored.file, copy.file);
    expect([...copy.contents()]).toEqual(contents(source));
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('an id names bytes, the executable bit and symlinks, and not times, other modes or .git', () => {
  const make = (change = () => {}) => {
    const folder = writeFiles(scratch(), { 'a/b': 'x' });
    change(`${folder}/a/b`, folder);
    return idOf(folder);
  };
  const plain = make();
  expect(make((file) => fs.utimesSync(file, 5, 5))).toBe(plain);
  expect(make((file) => fs.chmodSync(file, 0o600))).toBe(plain);
  expect(make((_, folder) => writeFiles(folder, { '.git/HEAD': 'ref', 'a/.git': 'gitdir' }))).toBe(plain);
  const asLink = (file) => [fs.rmSync(file), fs.symlinkSync('x', file)];
  const others = [(file) => fs.chmodSync(file, 0o755), (file) => fs.writeFileSync(file, 'x\n'), asLink].map(
    make,
  );
  expect(new Set([plain, ...others]).size).toBe(4);
});

test('every byte of an archive counts', async () => {
  const layer = store(treeOf({ ['n'.repeat(120)]: 'text' }));
  const bytes = fs.readFileSync(layer.file);
  const folder = scratch();
  const variants = [bytes.subarray(0, -512), Buffer.concat([bytes, Buffer.alloc(1024)]), Buffer.alloc(0)];
  for (let at = 0; at < bytes.length; at++) variants.push(Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1));
  for (const [index, variant] of variants.entries()) {
    const copy = new Layer(layer.id, folder);
    fs.writeFileSync(copy.file, variant);
    expect(() => copy.listing(), `variant ${index}`).toThrow(/is damaged/);
  }
});

test('a file that changes after it was hashed is noticed, even with its time put back', async () => {
  const layer = store(treeOf({ a: 'text' }));
  fs.utimesSync(layer.file, 5, 5);
  layer.listing();
  await new Promise((resolve) => setTimeout(resolve, 20));
  fs.writeFileSync(layer.file, fs.readFileSync(layer.file).fill('T', 512, 513));
  fs.utimesSync(layer.file, 5, 5);
  expect(() => layer.read('a')).toThrow(/is damaged/);
  expect(() => layer.listing()).toThrow(/is damaged/);
});

test.each(['../out', '/etc/x', 'a/.git/config'])('an archive with the path %s is refused', (path) => {
  const layer = new Layer('snap-0', scratch());
  writeArchive(layer.file, [[path, { mode: 'file', bytes: Buffer.alloc(1) }]]);
  expect(() => layer.listing()).toThrow(/the path/);
});

test("a tree's layers must hold its files, each once, and no other", () => {
  const folder = scratch();
  const [a, b, c, both] = [{ a: '1' }, { b: '2' }, { c: '3' }, { a: '1', b: '2' }].map(
    (files) => store(treeOf(files), folder).id,
  );
  expect([...new StoredTree(both, [b, a], folder).paths()]).toEqual(['a', 'b']);
  for (const layers of [[a], [a, b, c], [a, c], [a, both]])
    expect(() => new StoredTree(both, layers, folder).verify()).toThrow('do not add up');
});
