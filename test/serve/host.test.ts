import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { pack } from '../../src/authoring/pack.js';
import {
  answer,
  FIX,
  packToy,
  packWithTool,
  submission,
  toyTask,
  WRONG,
  writeSource,
} from '../support/environment.js';
import { scratch } from '../support/files.js';
import { rewrite } from '../support/served.js';
import { startServer } from '../support/server.js';
import { serve, TOOL } from './support.js';

const rewardOf = async (server, patch) => (await server.submit('toy', submission(patch))).reward;
const healthOf = async (server) => (await server.request('GET', '/health')).body;
const untilHealthy = (server) =>
  vi.waitFor(async () => expect(await healthOf(server)).toEqual({ status: 'ok' }), {
    timeout: 90_000,
    interval: 200,
  });

describe('a right patch never gets 0', () => {
  test('when a file of the toolchain goes missing, and /health says so until it is back', async () => {
    const { pkg, tool } = await packWithTool();
    const server = await serve(pkg);
    expect(await rewardOf(server, WRONG)).toBe(0);
    fs.rmSync(tool);
    expect(await rewardOf(server, FIX)).toBe(null);
    expect(await healthOf(server)).toMatchObject({
      status: 'failing',
      causes: [{ code: 'TASK_OUT_OF_ORDER', tasks: ['toy'] }],
    });
    expect((await server.request('GET', '/metrics')).text).toContain('trvs_tasks_out_of_order 1');
    fs.writeFileSync(tool, '');
    await untilHealthy(server);
    expect([await rewardOf(server, FIX), await rewardOf(server, WRONG)]).toEqual([1, 0]);
  });

  test('when a cached file goes missing', async ({ onTestFinished }) => {
    const cache = scratch();
    const server = await startServer((await packWithTool()).pkg, { env: { XDG_CACHE_HOME: cache } });
    onTestFinished(() => server.stop());
    expect(await rewardOf(server, WRONG)).toBe(0);
    const cached = fs.readdirSync(cache, { recursive: true }).find((file) => file.endsWith('deep/data'));
    fs.rmSync(path.join(cache, cached));
    expect(await rewardOf(server, FIX)).toBe(1);
  });

  test('when the server is paused for longer than the timeout', async ({ onTestFinished }) => {
    const tests = [{ run: ['sh', 'test/run.sh'], report: 'tap', timeout: 4 }];
    const server = await startServer(await packToy({ tasks: [toyTask({ tests })] }));
    onTestFinished(() => server.stop());
    await rewardOf(server, FIX);
    const reward = rewardOf(server, answer('sleep 1; head -c 300000 /dev/zero >&2; sleep 0.2; answer=2'));
    await new Promise((resolve) => setTimeout(resolve, 500));
    server.child.kill('SIGSTOP');
    setTimeout(() => server.child.kill('SIGCONT'), 4500);
    expect(await reward).toBe(1);
  });

  test('when its package is packed over', async () => {
    const pkg = await packToy({ files: { 'subject/own': String(Math.random()) } });
    const server = await serve(pkg);
    await pack(writeSource({ files: { 'solution.patch': answer('answer=2 # other') } }), pkg, { proofs: 1 });
    expect([await rewardOf(server, FIX), await rewardOf(server, WRONG)]).toEqual([1, 0]);
  });
});

test('/health is red while evidence cannot be written', async () => {
  const server = await serve(await packToy());
  fs.rmSync(server.output, { recursive: true });
  expect((await server.call(await server.open('toy'), TOOL, submission(FIX))).status).toBe(500);
  expect((await healthOf(server)).causes).toMatchObject([{ code: 'OUTPUT_PUBLISH_FAILED' }]);
  fs.mkdirSync(server.output);
  await untilHealthy(server);
});

test('however a run fails, it gets 0 and the same words', async () => {
  const server = await serve(await packToy({ tasks: [toyTask({ limits: { output: '2MiB' } })] }));
  const ways = [
    'answer=3',
    'exit 1',
    'kill -9 $$',
    'echo Cannot fork; exit 2',
    'yes',
    'yes ok | head -c 1000000; exit',
  ];
  const answers = await Promise.all(ways.map((way) => server.submit('toy', submission(answer(way)))));
  expect(new Set(answers.map(({ blocks }) => blocks[0].text)).size).toBe(1);
  expect(answers.map(({ reward }) => reward)).toEqual(ways.map(() => 0));
});

test('a large patch and a long report earn what small ones do', async () => {
  const server = await serve(await packToy());
  const big = rewrite('big.txt', null, 'a line\n'.repeat(100_000));
  const fix = answer('yes "# talk" | head -c 700000; answer=$(($(wc -l <big.txt) - 99998))');
  expect([await rewardOf(server, fix + big), await rewardOf(server, WRONG + big)]).toEqual([1, 0]);
});

test('a package and its output folder are closed to whoever cannot read all of the source', async () => {
  const modeOf = (folder) => fs.statSync(folder).mode & 0o077;
  const [source, pkg] = [writeSource(), path.join(scratch(), 'pkg')];
  fs.chmodSync(source, 0o755);
  const packed = async () => (await pack(source, pkg, { proofs: 1 })) && modeOf(pkg);
  expect(await packed()).toBe(0o055 & ~process.umask());
  fs.chmodSync(`${source}/solution.patch`, 0o600);
  expect(await packed()).toBe(0);
  fs.chmodSync(`${source}/solution.patch`, 0o644);
  expect(await packed()).toBe(0);
  const output = path.join(scratch(), 'out');
  await serve(pkg, { output });
  expect(modeOf(output)).toBe(0);
});

test('pack counts the excused tests by their reason', async () => {
  const script =
    '. ./answer.sh; echo 1..2; echo "not ok 1 - never"; [ $answer = 2 ] || printf "not "; echo "ok 2 - two"';
  const source = writeSource({ files: { 'hidden/test/run.sh': script } });
  expect((await pack(source, path.join(scratch(), 'pkg'))).excuses).toEqual({
    toy: { fails_with_solution: 1, unsteady: 0, only_through_solution: 0 },
  });
});
