import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { openKernel } from '../../../src/kernel/open.js';
import { agentIn, packInteractive } from '../../kernel/interactive/support.js';
import { answer, FIX, packToy, toyTask, WRONG } from '../../support/environment.js';
import { jobIn } from '../../support/kernel.js';
import { Fleet, scoreOn } from './support.js';

const HASTY = [{ run: ['sh', 'test/run.sh'], report: 'tap', timeout: 2 }];
const kernels = {};
let endFleet: () => Promise<void>;

beforeAll(async () => {
  const folder = await packToy({
    tasks: [toyTask({ limits: { output: '1MiB' } }), toyTask({ name: 'hasty', tests: HASTY })],
  });
  const fleet = await Fleet.start((end) => (endFleet = end));
  await fleet.worker(folder, { jobs: 3 });
  kernels.local = await openKernel(folder, { jobs: 3 });
  kernels.queue = await fleet.front(folder);
  kernels.fresh = {
    local: () => openKernel(folder, { jobs: 1 }),
    queue: () => openKernel(folder, { queue: fleet.url }),
  };
});

afterAll(async () => {
  await kernels.local?.shutDown();
  await endFleet();
});

const shell = (script, more = {}) => ({ run: ['sh', '-c', script], timeout: 60, ...more });
const file = (path, bytes, mode = 'file') => ({ path, content: { mode, bytes: Buffer.from(bytes) } });

describe.concurrent('the pool', () => {
  const run = (commands, changes = [], more = {}, kernel = kernels.local) =>
    kernel.parts.executor.run({ ...jobIn(kernel, changes, commands), ...more });

  test('runs commands in order in one workspace, and the next job in a fresh one', async () => {
    const { outcomes } = await run([shell('echo kept >note; echo oops >&2; exit 3'), shell('cat note')]);
    expect(outcomes).toMatchObject([
      { exitCode: 3, limit: null, stderr: Buffer.from('oops\n'), collected: null },
      { exitCode: 0, stdout: Buffer.from('kept\n') },
    ]);
    expect((await run([shell('test -e note')])).outcomes[0].exitCode).toBe(1);
  });

  test('carries changes and output byte for byte', async () => {
    const noise = randomBytes(300_000);
    const changes = [
      file('dir/nöise', noise),
      file('show', '#!/bin/sh\ncat link', 'executable'),
      file('link', 'dir/nöise', 'symlink'),
      { path: 'README.md', content: null },
    ];
    const { outcomes } = await run([shell('test ! -e README.md && ./show')], changes);
    expect(outcomes[0].stdout.equals(noise)).toBe(true);
  });

  test('carries variables, stdin and files both ways, and names the watched files that moved', async () => {
    const script = 'cat - {inputs}/in >{report}; echo "$WORD" >{exchange}/log; echo >>README.md';
    const extras = { stdin: 'a', files: { in: 'b' }, env: { WORD: 'ü' }, collect: 'report.xml', log: 'log' };
    expect(await run([shell(script, extras)], [], { watch: ['README.md', 'answer.sh'] })).toMatchObject({
      outcomes: [{ collected: Buffer.from('ab'), logged: 'ü\n' }],
      disturbed: ['README.md'],
    });
  });

  test('stops at the first limit', async () => {
    const { outcomes } = await run([shell('yes'), shell('true')]);
    expect(outcomes.map(({ limit, exitCode }) => [limit, exitCode])).toEqual([['output', null]]);
  });

  test('runs a job alone when asked, after those before it and before those after it', async () => {
    const jobs = [false, false, true, false].map((alone) => run([shell('sleep 0.2')], [], { alone }));
    const [a, b, lone, late] = (await Promise.all(jobs)).map(({ circumstances }) => circumstances);
    expect(lone.startedAt).toBeGreaterThanOrEqual(Math.max(a.endedAt, b.endedAt));
    expect(late.startedAt).toBeGreaterThanOrEqual(lone.endedAt);
  });

  test('rejects a job that the host cannot set up, and takes the next', async () => {
    await expect(run([shell('true')], [file('link', '/tmp', 'symlink'), file('link/x', '')])).rejects.toThrow(
      /EEXIST/,
    );
    expect((await run([shell('true')])).outcomes[0].exitCode).toBe(0);
  });
});

test.concurrent.each(['local', 'queue'])(
  'a %s kernel gives each check its own result, and finishes them before it closes',
  async (name) => {
    const kernel = await kernels.fresh[name]();
    const words = Array.from({ length: 20 }, (_, index) => `job ${index}.`);
    const checks = words.map((word) =>
      kernel.examiner('toy').tests([file('answer.sh', `echo ${word}; answer=2`)]),
    );
    await kernel.shutDown();
    expect(kernel.load()).toEqual({ running: 0, waiting: 0 });
    expect((await Promise.all(checks)).map(({ log }) => /job \d+\./.exec(log)[0])).toEqual(words);
  },
);

test.concurrent('an episode has one id, wherever its tests ran', async () => {
  const candidates = [[FIX], [WRONG], [null], [answer('yes')], [answer('sleep 600'), 'hasty']];
  const receiptsOn = (kernel) =>
    Promise.all(candidates.map(async (candidate) => (await scoreOn(kernel, ...candidate)).receipt));
  const [local, queued] = await Promise.all([receiptsOn(kernels.local), receiptsOn(kernels.queue)]);
  expect(queued).toEqual(local);
  expect(queued.map(({ reward, evidence }) => [reward, evidence.tests.code])).toEqual([
    [1, 'all_passed'],
    [0, 'tests_missed'],
    [0, 'patch_failed'],
    [0, 'output_limit'],
    [0, 'timed_out'],
  ]);
});

test('an interactive session works on the front, and is scored on a worker', async ({ onTestFinished }) => {
  const [fleet, folder] = await Promise.all([Fleet.start(onTestFinished), packInteractive()]);
  const worker = await fleet.worker(folder);
  const agent = agentIn(await fleet.front(folder));
  await agent.bash('echo answer=2 >answer.sh');
  expect((await agent.submit()).receipt.reward).toBe(1);
  expect((await worker.stop()).completed).toBe(1);
});
