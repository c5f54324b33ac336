import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { stagingPath, sweepStaging, withStaging, writeFileAtomic } from '../../src/core/atomic.js';
import { scratch, writeFiles } from '../support/files.js';

const DAY_MS = 86_400_000;
const deadPid = spawnSync('true').pid;
const live = path.basename(stagingPath('pkg'));
const dead = live.replace(`-${process.pid}-`, `-${deadPid}-`);
const v1Names = (pid) => [
  `.staging-0123abcd-${pid}-k3x0`,
  `.pkg.${pid}-0123456789ab.tmp`,
  `.trvs-adding-${pid}-aB3xYz`,
];

afterEach(() => vi.restoreAllMocks());

function leftAfterSweep(names, laterMs = 0) {
  const folder = writeFiles(scratch(), Object.fromEntries(names.map((name) => [`${name}/part`, ''])));
  const now = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + laterMs);
  sweepStaging(folder);
  now.mockRestore();
  return names.filter((name) => fs.existsSync(path.join(folder, name)));
}

test("a dead process's staging goes at once, and a live one's stays", () => {
  expect(leftAfterSweep([live, dead])).toEqual([live]);
});

test('a process id from another container or from 0.1.0 proves nothing, so its staging stays for a day', () => {
  const names = [dead.replace(/\.[0-9a-f]{12}-/, '.000000000000-'), ...v1Names(deadPid)];
  expect(leftAfterSweep(names, DAY_MS / 2)).toEqual(names);
  expect(leftAfterSweep(names, 2 * DAY_MS)).toEqual([]);
});

test("a running 0.1.0's staging and the user's own files stay at any age", () => {
  const names = [...v1Names(process.pid), '.notes.tmp', '.staging', '.staging-area', 'pkg'];
  expect(leftAfterSweep(names, 2 * DAY_MS)).toEqual(names);
});

test('a target with the longest of names can be staged', async () => {
  const target = path.join(scratch(), '語'.repeat(85));
  await writeFileAtomic(target, 'whole');
  expect(fs.readFileSync(target, 'utf8')).toBe('whole');
});

function writeToFullDisk() {
  const descriptor = fs.openSync('/dev/full', 'w');
  try {
    fs.writeSync(descriptor, 'x');
  } finally {
    fs.closeSync(descriptor);
  }
}

test.each([
  ['a write', async () => writeToFullDisk()],
  ['a write in an inner staging', (staged) => withStaging(path.join(staged, 'layer'), writeToFullDisk)],
])('%s to a full disk names the target, and leaves nothing', async (_, work) => {
  const target = path.join(scratch(), 'pkg');
  await expect(withStaging(target, work)).rejects.toMatchObject({
    code: 'FILE_ACCESS',
    message: expect.stringContaining(target),
    detail: { path: target, errno: 'ENOSPC' },
  });
  expect(fs.readdirSync(path.dirname(target))).toEqual([]);
});

test('a fault that is no failed write is not blamed on the target', async () => {
  const fault = new TypeError('a bug');
  await expect(withStaging(path.join(scratch(), 'pkg'), () => Promise.reject(fault))).rejects.toBe(fault);
});
