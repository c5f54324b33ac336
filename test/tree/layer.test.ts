import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ArchiveWriter } from '../../src/tree/archive.js';
import { listFolder, readContent } from '../../src/tree/folder.js';
import { Layer, storeLayer } from '../../src/tree/layer.js';
import { scratch, writeFiles } from '../support/files.js';

const contents = (folder) => listFolder(folder).map((name) => [name, readContent(`${folder}/${name}`)]);
const idOf = async (folder) => (await storeLayer(folder, scratch())).layer.id;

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
    const stored = (await storeLayer(source, scratch())).layer;
    const unpacked = scratch();
    execFileSync('tar', ['-xf', stored.file, '-C', unpacked]);
    expect(contents(unpacked)).toEqual(contents(source));
    const copy = new Layer(stored.id, scratch());
    fs.copyFileSync(stored.file, copy.file);
    expect([...copy.tree().paths()].map((path) => [path, copy.tree().read(path)])).toEqual(contents(source));
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});

test('an id names bytes, the executable bit and symlinks, and not times, other modes or .git', async () => {
  const make = (change = () => {}) => {
    const folder = writeFiles(scratch(), { 'a/b': 'x' });
    change(`${folder}/a/b`, folder);
    return idOf(folder);
  };
  const plain = await make();
  expect(await make((file) => fs.utimesSync(file, 5, 5))).toBe(plain);
  expect(await make((file) => fs.chmodSync(file, 0o600))).toBe(plain);
  expect(await make((_, folder) => writeFiles(folder, { '.git/HEAD': 'ref', 'a/.git': 'gitdir' }))).toBe(
    plain,
  );
  const asLink = (file) => [fs.rmSync(file), fs.symlinkSync('x', file)];
  const others = await Promise.all(
    [(file) => fs.chmodSync(file, 0o755), (file) => fs.writeFileSync(file, 'x\n'), asLink].map(make),
  );
  expect(new Set([plain, ...others]).size).toBe(4);
});

test('every byte of an archive counts', async () => {
  const { layer } = await storeLayer(writeFiles(scratch(), { ['n'.repeat(120)]: 'text' }), scratch());
  const bytes = fs.readFileSync(layer.file);
  const folder = scratch();
  const variants = [bytes.subarray(0, -512), Buffer.concat([bytes, Buffer.alloc(1024)]), Buffer.alloc(0)];
  for (let at = 0; at < bytes.length; at++) variants.push(Buffer.from(bytes).fill(bytes[at] ^ 1, at, at + 1));
  for (const [index, variant] of variants.entries()) {
    const copy = new Layer(layer.id, folder);
    fs.writeFileSync(copy.file, variant);
    expect(() => copy.verify(), `variant ${index}`).toThrow(/is damaged/);
  }
});

test('a file that changes after it was hashed is noticed, even with its time put back', async () => {
  const { layer } = await storeLayer(writeFiles(scratch(), { a: 'text' }), scratch());
  fs.utimesSync(layer.file, 5, 5);
  layer.verify();
  await new Promise((resolve) => setTimeout(resolve, 20));
  fs.writeFileSync(layer.file, fs.readFileSync(layer.file).fill('T', 512, 513));
  fs.utimesSync(layer.file, 5, 5);
  expect(() => layer.verify()).toThrow(/is damaged/);
});

test.each(['../out', '/etc/x', 'a/.git/config'])('an archive with the path %s is refused', (path) => {
  const layer = new Layer('snap-0', scratch());
  const writer = new ArchiveWriter(layer.file);
  writer.add(path, { mode: 'file', bytes: Buffer.alloc(1) });
  writer.finish();
  expect(() => layer.verify()).toThrow(/the path/);
});
