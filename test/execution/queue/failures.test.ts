import fs from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { EvidenceStore } from '../../../src/evidence/store.js';
import { verifyEpisodes } from '../../../src/evidence/verify.js';
import { answer, FIX, packToy, packWithTool, WRONG } from '../../support/environment.js';
import { scratch } from '../../support/files.js';
import { eventually, Fleet, scoreOn } from './support.js';

let folder: string;
beforeAll(async () => {
  folder = await packToy();
});

const slowFix = (seconds, mark = 0) => answer(`sleep ${seconds}; answer=2 # ${mark}`);

/** Scores and publishes distinct right answers, and checks that each is on the disk once, with its reward. */
async function expectAllPublished(front, patches) {
  const store = await EvidenceStore.open(scratch());
  const episodes = await Promise.all(patches.map((patch) => scoreOn(front, patch)));
  for (const episode of episodes) await store.publish(episode);
  expect(episodes.map(({ receipt }) => receipt.reward)).toEqual(patches.map(() => 1));
  const folders = fs.readdirSync(store.folder).filter((name) => name.startsWith('episode-'));
  expect(folders.sort()).toEqual(episodes.map(({ receipt }) => receipt.episode_id).sort());
  return store;
}

function expectHostFault({ receipt, verdicts }, code, cause) {
  expect(receipt).toMatchObject({ status: 'error', reward: null });
  expect(verdicts.tests.reason).toContain(code);
  expect(verdicts.tests.details[0]).toMatch(cause);
}

describe.concurrent('no episode is lost', () => {
  test('when a worker is killed in the middle of a job', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const doomed = await fleet.workerProcess(folder);
    const published = expectAllPublished(await fleet.front(folder), [slowFix(2), FIX]);
    await fleet.untilRunning();
    await doomed.kill();
    const heir = await fleet.worker(folder);
    const replays = await verifyEpisodes([(await published).folder]);
    expect(replays.map(({ result }) => result)).toEqual(['closed', 'closed']);
    expect((await heir.stop()).completed).toBeGreaterThan(0);
  });

  test('when a frozen worker wakes and answers a job that another has done', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const frozen = await fleet.workerProcess(folder);
    const front = await fleet.front(folder);
    const first = scoreOn(front, slowFix(2));
    await fleet.untilRunning();
    frozen.signal('SIGSTOP');
    await fleet.worker(folder);
    expect((await first).receipt.reward).toBe(1);
    frozen.signal('SIGCONT');
    const wrong = await Promise.all([3, 4, 5].map((n) => scoreOn(front, answer(`sleep 0.3; answer=${n}`))));
    expect(wrong.map(({ receipt }) => receipt.reward)).toEqual([0, 0, 0]);
  });

  test('when Redis restarts empty with jobs running, queued and not yet sent', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    await fleet.worker(folder, { jobs: 2 });
    const patches = Array.from({ length: 8 }, (_, index) => slowFix(0.7, index));
    const published = expectAllPublished(await fleet.front(folder), patches);
    await fleet.untilRunning(2);
    await fleet.redis.kill();
    await new Promise((resolve) => setTimeout(resolve, 1500));
    await fleet.startRedis();
    await published;
  });

  test('when a worker is asked to stop: it answers its job, takes no other and exits 0', async (context) => {
    const fleet = await Fleet.start(context.onTestFinished);
    const worker = await fleet.workerProcess(folder);
    const front = await fleet.front(folder);
    const [first, second] = [scoreOn(front, slowFix(3)), scoreOn(front, slowFix(0))];
    await fleet.untilRunning();
    worker.signal('SIGTERM');
    expect((await first).receipt.reward).toBe(1);
    expect(await worker.exited).toBe(0);
    expect(JSON.parse(worker.stdout)).toMatchObject({ completed: 1, faults: 0 });
    await fleet.worker(folder);
    expect((await second).receipt.reward).toBe(1);
  });

  test('when the signal to stop reaches the tests too', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const worker = await fleet.worker(folder, { sandbox: 'none' });
    const mark = `${scratch()}/pid`;
    const patch = answer(`test -e ${mark} || { echo $$ >${mark}; exec sleep 50; }; answer=2`);
    const episode = scoreOn(await fleet.front(folder, { sandbox: 'none' }), patch);
    await eventually(() => expect(fs.readFileSync(mark, 'utf8')).toMatch(/^\d+\n$/));
    worker.stop();
    process.kill(Number(fs.readFileSync(mark, 'utf8')));
    expect((await episode).receipt.reward).toBe(1);
  });

  test('when the backlog outlasts the wait for a worker', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    await fleet.worker(folder);
    const patches = Array.from({ length: 8 }, (_, index) => slowFix(1, index));
    const published = expectAllPublished(await fleet.front(folder, { queueWait: 4 }), patches);
    await fleet.untilRunning();
    expect((await fleet.client.keys('trvs:order:*')).length).toBeLessThanOrEqual(2);
    await published;
  });
});

describe.concurrent('a submission gets an error and never a 0', () => {
  test('with no worker, and a number again once one comes', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const front = await fleet.front(folder, { queueWait: 2 });
    expectHostFault(await scoreOn(front, FIX), 'QUEUE_NO_WORKER', /trvs worker PKG/);
    expect(front.notices.join()).toContain('QUEUE_NO_WORKER');
    await fleet.worker(folder);
    await eventually(async () => expect((await scoreOn(front, FIX)).receipt.reward).toBe(1));
  });

  test('with no Redis, and the worker can still be stopped', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished, { password: 'hunter/2' });
    const worker = await fleet.workerProcess(folder);
    const front = await fleet.front(folder, { queueWait: 3, needsWorker: true });
    await fleet.redis.kill();
    const episode = await scoreOn(front, FIX);
    expectHostFault(episode, 'QUEUE_UNREACHABLE', `redis://127.0.0.1:${fleet.port}/0`);
    worker.signal('SIGTERM');
    expect(await worker.exited).toBe(0);
    const said = JSON.stringify([episode.verdicts, front.notices, worker.stdout, worker.stderr]);
    expect(said).not.toContain('hunter');
  });

  test('with a Redis that holds its connections and says nothing', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    await fleet.worker(folder);
    const front = await fleet.front(folder, { queueWait: 6, needsWorker: true });
    fleet.redis.signal('SIGSTOP');
    const episode = await scoreOn(front, FIX);
    fleet.redis.signal('SIGCONT');
    expectHostFault(episode, 'QUEUE_UNREACHABLE', /does not answer/);
    await eventually(async () => expect((await scoreOn(front, FIX)).receipt.reward).toBe(1));
  });

  test('when the solution fails too on the worker that ran it', async ({ onTestFinished }) => {
    const [fleet, { pkg, tool }] = await Promise.all([Fleet.start(onTestFinished), packWithTool()]);
    await fleet.worker(pkg);
    const front = await fleet.front(pkg);
    expect((await scoreOn(front, WRONG)).receipt.reward).toBe(0);
    fs.rmSync(tool);
    expectHostFault(await scoreOn(front, FIX), 'QUEUE_WORKER_FAILED', /TASK_OUT_OF_ORDER/);
  });
});
