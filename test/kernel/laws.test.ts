// The kernel's laws. Those of the local runner are in test/eval, and the import rules in test/project.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { renderDocument } from '../../src/core/documents.js';
import { readEpisode } from '../../src/evidence/read.js';
import { rescore } from '../../src/evidence/replay.js';
import { EvidenceStore } from '../../src/evidence/store.js';
import { Kernel } from '../../src/kernel/kernel.js';
import { SESSION_STATES } from '../../src/kernel/sessions.js';
import { liveExaminer } from '../../src/scoring/examiner.js';
import { answer, FIX, packToy, toyTask, WRONG } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { kernelFor, runOf, scoreIn } from '../support/kernel.js';
import { resealed } from '../support/trees.js';

let pkg;
beforeAll(async () => {
  pkg = await packToy({ tasks: [toyTask(), toyTask({ name: 'other' })] });
});

const withCode = (code) => expect.objectContaining({ code });

/** Holds every test run until it is let go, and counts them. */
function gate(kernel) {
  const { executor } = kernel.parts;
  const run = executor.run.bind(executor);
  const waiting = [];
  const spy = vi.spyOn(executor, 'run').mockImplementation(async (job) => {
    await new Promise((resolve) => waiting.push(resolve));
    return run(job);
  });
  return { spy, waiting, holds: (count) => vi.waitUntil(() => waiting.length === count) };
}

/** No package holds such a task, since pack refuses it; one from a later release could. */
function needUnknownVerifier(kernel) {
  const task = kernel.task('toy');
  const rubric = { ...task.document.rubric, signals: { oracle: { verifier: 'oracle.v1', weight: 1 } } };
  vi.spyOn(kernel.parts.package, 'task').mockReturnValue(resealed(task, { rubric }));
}

test('the one-shot substrate supports what it declares, and refuses the rest aloud', async () => {
  const kernel = await kernelFor(pkg);
  expect(kernel.describe()).toEqual({
    kernel_version: 'traaviis.episode-kernel.v1',
    substrate_profile: 'residency.repository.v1',
    operations: {
      list_tasks: true,
      start: true,
      finalize: true,
      close: true,
      observe: false,
      step: false,
      reset: false,
    },
  });
  const { sessionId } = kernel.start(kernel.listTasks()[0]);
  for (const operation of ['observe', 'step', 'reset']) {
    await expect(kernel[operation](sessionId, { tool: 'bash', arguments: {} })).rejects.toEqual(
      withCode('KERNEL_OPERATION_UNSUPPORTED'),
    );
  }
  expect((await kernel.finalize(sessionId, runOf(FIX))).receipt.reward).toBe(1);
  expect(kernel.close(sessionId)).toBe(true);
});

test('a session id is random, new at each start, and no content id', async () => {
  const kernel = await kernelFor(pkg);
  const ids = Array.from({ length: 50 }, () => kernel.start('toy').sessionId);
  expect(new Set(ids).size).toBe(50);
  for (const id of ids) expect(id).toMatch(/^session-[0-9a-f]{32}$/);
  // An id made from the task and a count would come again in a second kernel.
  expect(ids).not.toContain((await kernelFor(pkg)).start('toy').sessionId);
});

test('a session id reaches no file, and one candidate in two sessions is one episode', async () => {
  const kernel = await kernelFor(pkg);
  const store = await EvidenceStore.open(scratch());
  const ids = [kernel.start('toy').sessionId, kernel.start('toy').sessionId];
  for (const id of ids) await store.publish(await kernel.finalize(id, runOf(FIX)));
  expect(fs.readdirSync(store.folder).filter((name) => name.startsWith('episode-'))).toHaveLength(1);
  for (const name of fs.readdirSync(store.folder, { recursive: true })) {
    const file = path.join(store.folder, name);
    const text = name + (fs.statSync(file).isFile() ? fs.readFileSync(file, 'latin1') : '');
    for (const id of ids) expect(text).not.toContain(id.slice('session-'.length));
  }
});

test('close says whether the session was open', async () => {
  const kernel = await kernelFor(pkg);
  const { sessionId } = kernel.start('toy');
  expect([kernel.close(sessionId), kernel.close(sessionId), kernel.close('session-0')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('finalize refuses an unknown session and a spent one', async () => {
  const kernel = await kernelFor(pkg);
  await expect(kernel.finalize('session-0', runOf(FIX))).rejects.toEqual(withCode('KERNEL_SESSION_UNKNOWN'));
  const { sessionId } = kernel.start('toy');
  await kernel.finalize(sessionId, runOf(null));
  await expect(kernel.finalize(sessionId, runOf(FIX))).rejects.toEqual(withCode('KERNEL_SESSION_STATE'));
});

test('a runnable session needs a run result; an unrunnable one opens, takes none and ends invalid', async () => {
  const kernel = await kernelFor(pkg);
  const runnable = kernel.start('toy').sessionId;
  await expect(kernel.finalize(runnable)).rejects.toEqual(withCode('KERNEL_RUN_RESULT_MISSING'));
  expect(kernel.stateOf(runnable)).toBe('started');

  needUnknownVerifier(kernel);
  const { spy } = gate(kernel);
  const session = kernel.start('toy');
  expect(session.runnable).toBe(false);
  await expect(kernel.finalize(session.sessionId, runOf(FIX))).rejects.toEqual(
    withCode('KERNEL_RUN_RESULT_UNEXPECTED'),
  );
  expect((await kernel.finalize(session.sessionId)).receipt).toMatchObject({
    status: 'invalid',
    validity: 'invalid',
    reward: null,
  });
  expect(spy).not.toHaveBeenCalled();
});

test('an unknown task leaves no session', async () => {
  const kernel = await kernelFor(pkg);
  for (const name of ['nothing', 'constructor'])
    expect(() => kernel.start(name)).toThrow(withCode('KERNEL_TASK_UNKNOWN'));
  expect(kernel.openSessions).toBe(0);
});

test('a replay from the episode alone rebuilds the bytes of its receipt', async () => {
  const kernel = await kernelFor(pkg);
  const { folder } = await (await EvidenceStore.open(scratch())).publish(await scoreIn(kernel, WRONG));
  const stored = readEpisode(folder);
  const { receipt } = await rescore(
    stored,
    liveExaminer(stored.task, kernel.toolchain('toy'), kernel.parts.executor),
  );
  expect(renderDocument(receipt)).toBe(fs.readFileSync(`${folder}/receipt.json`, 'utf8'));
});

test('open sessions interleave, and none waits on another', async () => {
  const kernel = await kernelFor(pkg, { jobs: 1 });
  const [idle, right, wrong] = ['toy', 'other', 'toy'].map((task) => kernel.start(task));
  const second = await kernel.finalize(wrong.sessionId, runOf(WRONG));
  kernel.close(wrong.sessionId);
  const first = await kernel.finalize(right.sessionId, runOf(FIX));
  expect([first.receipt, second.receipt]).toMatchObject([
    { task_id: right.taskId, reward: 1 },
    { task_id: wrong.taskId, reward: 0 },
  ]);
  expect(kernel.stateOf(idle.sessionId)).toBe('started');
});

test('an unknown substrate is refused', async () => {
  const { parts } = await kernelFor(pkg);
  parts.package.bundle.environment.substrate_profile = 'browser.v1';
  expect(() => new Kernel(parts)).toThrow(withCode('KERNEL_SUBSTRATE_UNSUPPORTED'));
});

test('of racing calls one scores, close waits, and the tests run once', async () => {
  const kernel = await kernelFor(pkg);
  const { spy, waiting, holds } = gate(kernel);
  const { sessionId } = kernel.start('toy');
  const [winner, loser] = [kernel.finalize(sessionId, runOf(FIX)), kernel.finalize(sessionId, runOf(WRONG))];
  await expect(loser).rejects.toEqual(withCode('KERNEL_SESSION_STATE'));
  await holds(1);
  expect(() => kernel.close(sessionId)).toThrow(withCode('KERNEL_SESSION_BUSY'));
  waiting[0]();
  expect((await winner).receipt.reward).toBe(1);
  await expect(kernel.finalize(sessionId, runOf(FIX))).rejects.toEqual(withCode('KERNEL_SESSION_STATE'));
  kernel.close(sessionId);
  await expect(kernel.finalize(sessionId, runOf(FIX))).rejects.toEqual(withCode('KERNEL_SESSION_UNKNOWN'));
  expect(spy).toHaveBeenCalledTimes(1);
});

test('an exception reaches the caller and ends the session; there are four states', async () => {
  const kernel = await kernelFor(pkg);
  const [good, bad] = [kernel.start('toy').sessionId, kernel.start('toy').sessionId];
  const seen = [kernel.stateOf(good)];
  const scoring = kernel.finalize(good, runOf(FIX));
  seen.push(kernel.stateOf(good));
  await scoring;
  seen.push(kernel.stateOf(good));

  vi.spyOn(kernel.task('toy').subject, 'read').mockImplementationOnce(() => {
    throw new Error('the disk is gone');
  });
  await expect(kernel.finalize(bad, runOf(FIX))).rejects.toThrow('the disk is gone');
  await expect(kernel.finalize(bad, runOf(FIX))).rejects.toEqual(withCode('KERNEL_SESSION_STATE'));
  expect([...seen, kernel.stateOf(bad)]).toEqual(['started', 'finalizing', 'finalized', 'finalize_failed']);
  expect(SESSION_STATES).toHaveLength(4);
});

test('two sessions score at once, while others start and finish', async () => {
  const kernel = await kernelFor(pkg, { jobs: 2 });
  const slow = [1, 2].map((index) => scoreIn(kernel, answer(`sleep 1; answer=${index}`)));
  await vi.waitUntil(() => kernel.load().running === 2, { interval: 1 });
  expect((await scoreIn(kernel, null)).receipt.reward).toBe(0);
  expect(kernel.load().running).toBe(2);
  expect((await Promise.all(slow)).map(({ receipt }) => receipt.reward)).toEqual([0, 1]);
});

test('an episode has the same id under load as alone', async () => {
  const kernel = await kernelFor(pkg, { jobs: 8 });
  const patches = [FIX, WRONG, answer('date +%N; mktemp; answer=2')];
  const idOf = async (patch) => (await scoreIn(kernel, patch)).receipt.episode_id;
  const alone = [];
  for (const patch of patches) alone.push(await idOf(patch));
  const crowd = Array.from({ length: 24 }, (_, index) => index % 3);
  expect(await Promise.all(crowd.map((index) => idOf(patches[index])))).toEqual(
    crowd.map((index) => alone[index]),
  );
});
