// A task is scored by what it seals, and by nothing that a release may change.
import fs from 'node:fs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { sha256 } from '../../src/core/ids.js';
import { ECOSYSTEMS } from '../../src/ecosystems/registry.js';
import { EvidenceStore } from '../../src/evidence/store.js';
import { verifyEpisode } from '../../src/evidence/verify.js';
import { openPackage } from '../../src/package/read.js';
import { Task } from '../../src/task/task.js';
import { textFile } from '../../src/tree/files.js';
import { writePatch } from '../../src/tree/patch/write.js';
import { answer, FIX, packToy } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { kernelFor, scoreIn } from '../support/kernel.js';
import { resealed } from '../support/trees.js';

const adding = (path) => `--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+new\n`;

let pkg;
beforeAll(async () => {
  pkg = await packToy();
});

async function kernelWith(change) {
  const opened = await openPackage(pkg);
  const task = change(opened.task(opened.entry('toy')));
  vi.spyOn(opened, 'task').mockReturnValue(task);
  return kernelFor(opened);
}

async function replayOf(episode) {
  return verifyEpisode((await (await EvidenceStore.open(scratch())).publish(episode)).folder);
}

test('an episode replays after the rule for tests has changed, and only a new task follows the new rule', async () => {
  const patch = FIX + adding('go.mod');
  const before = await scoreIn(await kernelFor(pkg), patch);
  const { files } = ECOSYSTEMS.find(({ name }) => name === 'go');
  files.hooks = ['**/go.mod'];
  onTestFinished(() => delete files.hooks);
  expect(before.receipt.evidence.patch.changed).toContain('go.mod');
  expect(await replayOf(before)).toMatchObject({ result: 'closed', executed: true });
  const after = await scoreIn(await kernelFor(await packToy()), patch);
  expect(after.receipt.evidence.patch.dropped).toEqual(['go.mod']);
});

test('litter is dropped and recorded, and does not count against identity', async () => {
  const { receipt } = await scoreIn(await kernelFor(pkg), FIX + adding('answer.sh.orig'));
  expect(receipt.evidence.patch).toMatchObject({ changed: ['answer.sh'], litter: ['answer.sh.orig'] });
  expect(receipt.verification.identity).toBe('pass');
});

test.each([
  ['verifier', (task) => ({ verifiers: { ...task.document.verifiers, tests: 'residency.tests.v99' } })],
  ['workdir', () => ({ workdir: '/elsewhere' })],
])('a task that needs a %s which this release lacks is not scored', async (what, changes) => {
  const kernel = await kernelWith((task) => resealed(task, changes(task)));
  await expect(scoreIn(kernel, FIX)).rejects.toMatchObject({
    code: 'TASK_UNSUPPORTED',
    message: expect.stringContaining(what),
  });
});

test('a candidate that passes a sealed decoy earns 0, there and in a replay', async () => {
  const kernel = await kernelWith((task) => {
    const content = textFile(String(task.hidden.read('test/run.sh').bytes).replace('-eq 2', '-ne 2'));
    const patch = writePatch([{ path: 'test/run.sh', content }], task.hidden);
    const decoys = [{ tests: ['is secretly two'], patch }];
    const { task_id: _, ...body } = task.document;
    return Task.seal(body, task, [{ ...task.tests[0], decoys }]);
  });
  expect((await scoreIn(kernel, FIX)).receipt.reward).toBe(1);
  const cheat = await scoreIn(kernel, answer('alias [=true'));
  expect(cheat.receipt).toMatchObject({ reward: 0, evidence: { tests: { code: 'decoy_passed' } } });
  expect(await replayOf(cheat)).toMatchObject({ result: 'closed', executed: true });
});

test('an episode cannot name a program by a path on the host', async () => {
  const kernel = await kernelWith((task) => resealed(task, { programs: ['/usr/bin/sh'] }));
  await expect(replayOf(await scoreIn(kernel, FIX))).rejects.toMatchObject({
    cause: { code: 'EPISODE_DAMAGED', message: expect.stringContaining('programs.0') },
  });
});

test("0.1.0's guards are as they were released", () => {
  expect(sha256(fs.readFileSync('src/scoring/v1/guards.json'))).toBe(
    '824f68b7718bb9e9d1ce9a33be9e3d65cd2322162d4a7da10d837e38ab03fe39',
  );
});

test('a run that crashes at another point on replay is the same episode', async () => {
  const crashAfter = (lines) => answer(`printf 'TAP version 13\\n1..2\\n${lines}'; kill -SEGV $$`);
  const kernel = await kernelFor(pkg);
  const early = await scoreIn(kernel, crashAfter(''));
  const late = await scoreIn(kernel, crashAfter('ok 1 - is secretly two\\n'));
  expect(early.receipt.evidence.tests).toEqual({ code: 'report_cut_short' });
  expect(late.receipt.evidence.tests).toEqual(early.receipt.evidence.tests);
});

test("a flood of results is malformed today, and is still read by 0.1.0's rules", async () => {
  const flood = answer(
    `printf 'ok - is secretly two\\nok - is positive\\n'; yes ok | head -n 250000; echo 1..250002; exit`,
  );
  const today = await scoreIn(await kernelFor(pkg), flood);
  expect(today.receipt.evidence.tests.code).toBe('report_malformed');
  const kernel = await kernelWith((task) =>
    resealed(task, { verifiers: { ...task.document.verifiers, tests: 'residency.tests.v1' } }),
  );
  expect((await scoreIn(kernel, flood)).receipt.evidence.tests.code).toBe('all_passed');
});
