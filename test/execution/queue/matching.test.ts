import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { decode, encode, orderSchema } from '../../../src/execution/queue/messages.js';
import { profileDifferences, queueNameOf } from '../../../src/execution/queue/profile.js';
import { QueueServer } from '../../../src/execution/queue/server.js';
import { trvs } from '../../support/cli.js';
import { answer, FIX, packToy, toyTask } from '../../support/environment.js';
import { scratch, writeFiles } from '../../support/files.js';
import { eventually, Fleet, scoreOn } from './support.js';

let folder: string;
beforeAll(async () => {
  folder = await packToy();
});

/** A folder for TRVS_TOOLCHAIN, with a program that runs a shell script. */
function toolchainWith(name) {
  const tools = writeFiles(scratch(), {
    [`bin/${name}`]: '#!/usr/bin/bash\nexec /bin/sh "$@"\n',
    'lib/none': '',
  });
  fs.chmodSync(path.join(tools, 'bin', name), 0o755);
  return tools;
}

describe.concurrent('a worker', () => {
  test('with another package, sandbox or toolchain takes no job, and both sides say why', async (context) => {
    const fleet = await Fleet.start(context.onTestFinished);
    const [otherPackage, otherSandbox, otherShell] = await Promise.all([
      fleet.worker(await packToy({ name: 'others' })),
      fleet.worker(folder, { sandbox: 'none' }),
      fleet.workerProcess(folder, { TRVS_TOOLCHAIN: toolchainWith('sh') }),
    ]);
    const front = await fleet.front(folder, { queueWait: 2 });
    await eventually(() => {
      for (const name of ['package: bundle-', 'sandbox: none there', 'program sh: sh, '])
        expect(front.notices.join()).toContain(name);
      expect(otherPackage.notices.join()).toContain('package: bundle-');
      expect(otherSandbox.notices.join()).toContain('sandbox: bubblewrap there, none here');
      expect(otherShell.stderr).toMatch(/differs.*program sh/);
    });
    const { receipt, verdicts } = await scoreOn(front, FIX);
    expect(receipt.reward).toBe(null);
    expect(verdicts.tests.details[0]).toContain('sandbox: none there');
  });

  test('serves a front that lacks the toolchain', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const tools = toolchainWith('rare-runner');
    const tests = [{ run: ['rare-runner', 'test/run.sh'], report: 'tap', timeout: 60 }];
    const rare = await packToy({ tasks: [toyTask({ tests, toolchain: [tools] })] });
    fs.renameSync(tools, `${tools}-moved`);
    await fleet.workerProcess(rare, { TRVS_TOOLCHAIN: `${tools}-moved` });
    const { receipt } = await scoreOn(await fleet.front(rare), FIX);
    expect(receipt.reward).toBe(1);
    expect(receipt.execution_facts.toolchain).toHaveProperty(['program rare-runner']);
  });

  test('checks what it reads from Redis, and keeps its own commands and limits', async (context) => {
    const fleet = await Fleet.start(context.onTestFinished);
    await fleet.worker(folder, { jobs: 5 });
    const front = await fleet.front(folder);
    const order = {
      taskId: front.task('toy').id,
      check: 'tests',
      facts: front.toolchain('toy').facts,
      changes: [],
    };
    const run = (more) => front.parts.executor.run({ ...order, ...more });
    const faults = [
      [{ changes: [{ path: '../out', content: null }] }, 'changes.0.path'],
      [{ check: 'constructor' }, 'check'],
      [{ taskId: 'task-unknown' }, 'KERNEL_TASK_UNKNOWN'],
      [{ facts: { platform: 'other' } }, 'TOOLCHAIN_UNFIT'],
    ];
    await Promise.all(faults.map(([more, cause]) => expect(run(more)).rejects.toThrow(cause)));
    const { verdict } = await run({ commands: [{ run: ['true'], timeout: 60 }], limits: { output: 1 } });
    expect(verdict.evidence.code).toBe('tests_missed');
  });

  test('that is broken leaves its jobs to a sound one, however busy that is', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    const temporary = scratch();
    const words = ['worker', folder, '--jobs', '3', '--sandbox', 'none'];
    await fleet.command(words, /Taking/, { TMPDIR: temporary });
    fs.rmSync(temporary, { recursive: true });
    fs.writeFileSync(temporary, '');
    await fleet.worker(folder, { sandbox: 'none' });
    const front = await fleet.front(folder, { sandbox: 'none' });
    await eventually(() => expect(front.parts.executor.slots).toBe(4));
    const patch = answer('sleep 1.5; answer=2');
    const episodes = await Promise.all([1, 2, 3].map(() => scoreOn(front, patch)));
    expect(episodes.map(({ receipt }) => receipt.reward)).toEqual([1, 1, 1]);
    expect(front.notices.join()).toMatch(/could not run a job: .*ENOTDIR/);
  });

  test('leaves no order, reply or job in Redis, even after a flood', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished);
    await fleet.worker(folder);
    const front = await fleet.front(folder);
    expect((await scoreOn(front, answer('yes'))).receipt.evidence.tests.code).toBe('output_limit');
    const peak = Number(/used_memory_peak:(\d+)/.exec(await fleet.client.info('memory'))[1]);
    expect(peak).toBeLessThan(8 * 2 ** 20);
    await eventually(async () => {
      const keys = await fleet.client.keys('*');
      expect(keys.filter((key) => !/:(meta|id|marker|stalled-check)$/.test(key))).toEqual([]);
      expect(await Promise.all(keys.map((key) => fleet.client.pttl(key)))).not.toContain(-1);
    });
  });
});

test('another trvs version has another queue', () => {
  const [here, there] = [{ trvs: '1.0.0' }, { trvs: '1.0.1' }];
  expect(queueNameOf(here)).not.toBe(queueNameOf(there));
  expect(profileDifferences(here, there)).toEqual(['trvs: 1.0.1 there, 1.0.0 here']);
});

test('an order crosses byte for byte, and any other bytes are refused', async () => {
  const changes = [{ path: 'nöise', content: { mode: 'file', bytes: Buffer.alloc(300_000, 255) } }];
  const order = { taskId: 't', check: 'tests', facts: {}, changes };
  expect(await decode(await encode(order), orderSchema)).toEqual(order);
  const refused = (bytes) =>
    expect(decode(Buffer.from(bytes), orderSchema)).rejects.toMatchObject({ code: 'QUEUE_MESSAGE_INVALID' });
  await fc.assert(
    fc.asyncProperty(fc.uint8Array(), async (bytes) => void (await refused(bytes))),
    { seed: 1 },
  );
});

describe.concurrent('a bad URL fails at start, and its password is never shown', () => {
  test.each([
    '',
    'hunter2@127.0.0.1:1',
    'http://:hunter2@127.0.0.1:1',
    'redis://',
    'redis://:hunter2#x@127.0.0.1:1',
    'redis://:hunter2%@127.0.0.1:1',
    'redis://127.0.0.1:1/hunter2',
    'redis://127.0.0.1:1?password=hunter2',
  ])('%j', async (url) => {
    const error = await QueueServer.open(url).catch((thrown) => thrown);
    expect(error.code).toBe('QUEUE_URL_INVALID');
    expect(JSON.stringify(error)).not.toContain('hunter');
  });

  test('with a wrong password or database, or no server', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished, { password: 'hunter 1' });
    const address = `127.0.0.1:${fleet.port}`;
    const args = ['worker', folder, '--json', '--queue', `redis://:hunter2@${address}`];
    const wrong = await trvs(args, { env: { TRVS_DEBUG: '1' } });
    expect([wrong.code, wrong.json.error.code]).toEqual([2, 'QUEUE_UNREACHABLE']);
    expect(wrong.stderr).toContain('WRONGPASS');
    expect(wrong.stdout + wrong.stderr).not.toContain('hunter');
    await expect(QueueServer.open(`redis://${address}`)).rejects.toThrow('NOAUTH');
    await expect(QueueServer.open(`${fleet.url}/99`)).rejects.toThrow('out of range');
    fleet.client.disconnect();
    await fleet.redis.kill();
    await expect(QueueServer.open(fleet.url)).rejects.toThrow('ECONNREFUSED');
  });
});
