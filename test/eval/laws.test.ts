import fs from 'node:fs';
import path from 'node:path';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { renderDocument } from '../../src/core/documents.js';
import { findAgent } from '../../src/eval/agent/agent.js';
import { runAgent } from '../../src/eval/agent/runner.js';
import { evaluate } from '../../src/eval/evaluate.js';
import { BubblewrapSandbox } from '../../src/execution/bubblewrap/sandbox.js';
import { Kernel } from '../../src/kernel/kernel.js';
import { openPackage } from '../../src/package/read.js';
import { score } from '../../src/scoring/score.js';
import { trvs } from '../support/cli.js';
import { packToy, toyTask } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { kernelFor, scoreIn } from '../support/kernel.js';
import { resealed } from '../support/trees.js';
import { everythingIn, FIXES, runLocally } from './support.js';

let pkg: string;
beforeAll(async () => {
  pkg = await packToy({ tasks: ['toy', 'second', 'third'].map((name) => toyTask({ name })) });
});
afterEach(() => vi.restoreAllMocks());

const receiptIn = (folder) => fs.readFileSync(path.join(folder, 'receipt.json'), 'utf8');

test('the command, the library call and the kernel by hand give the same receipt bytes', async () => {
  const agent = ['sh', '-c', `${FIXES}; date +%N`];
  const command = await trvs([
    'eval-one',
    pkg,
    '--task',
    'toy',
    '--output',
    scratch(),
    '--json',
    '--',
    ...agent,
  ]);
  const library = await runLocally(pkg, agent, { task: 'toy' });

  const kernel = await kernelFor(pkg);
  const [task, toolchain] = [kernel.task('toy'), kernel.toolchain('toy')];
  const { sessionId } = kernel.start('toy');
  const run = await runAgent(await kernel.agentSandbox(), findAgent({ agent }, [{ task, toolchain }]), {
    task,
    toolchain,
    name: 'toy',
    sample: 0,
  });
  const byHand = renderDocument((await kernel.finalize(sessionId, run)).receipt);

  expect([command.code, command.json.reward]).toEqual([0, 1]);
  expect(receiptIn(command.json.folder)).toBe(byHand);
  expect(receiptIn(library.folder)).toBe(byHand);
});

test("neither the kernel nor the evidence ever holds the agent's command", async () => {
  const spies = ['start', 'finalizeAndPublish', 'close'].map((name) => vi.spyOn(Kernel.prototype, name));
  const output = scratch();
  const { summary } = await evaluate(pkg, { output, agent: ['sh', '-c', `${FIXES} # telltale-word`] });

  expect(summary.resolved).toBe(3);
  const told = spies.flatMap((spy) => spy.mock.calls.flat());
  expect(told).toHaveLength(15);
  expect(JSON.stringify(told)).not.toContain('telltale');
  expect(everythingIn(output)).toContain('answer=2');
  expect(everythingIn(output)).not.toContain('telltale');
});

test('a task whose verifier cannot run starts no agent, and ends invalid', async () => {
  const pkg = await packToy({}, { sandbox: 'none' });
  const opened = await openPackage(pkg);
  const task = opened.task(opened.entry('toy'));
  const rubric = { ...task.document.rubric, signals: { oracle: { verifier: 'oracle.v1', weight: 1 } } };
  vi.spyOn(opened, 'task').mockReturnValue(resealed(task, { rubric }));
  const witness = path.join(scratch(), 'ran');

  const episode = await runLocally(opened, `touch ${witness}`, { task: 'toy', sandbox: 'none' });

  expect(episode).toMatchObject({ status: 'invalid', reward: null, cause: 'invalid' });
  expect(fs.existsSync(witness)).toBe(false);
  await runLocally(pkg, `touch ${witness}`, { task: 'toy', sandbox: 'none' });
  expect(fs.existsSync(witness)).toBe(true);
});

test('a split has one kernel and one session per episode, leaves none open, and goes past a refused task', async () => {
  const refused = (await openPackage(pkg)).entry('second').task_id;
  const { start } = Kernel.prototype;
  const starts = vi.spyOn(Kernel.prototype, 'start').mockImplementation(function (taskId) {
    if (taskId === refused) throw new Error('Refused.');
    return start.call(this, taskId);
  });
  const results = [];
  const onResult = (result) => results.push(result);

  await evaluate(pkg, { output: scratch(), samples: 2, agent: ['sh', '-c', FIXES], onResult });

  expect(results.map(({ task, sample, reward }) => `${task} ${sample} ${reward}`)).toEqual([
    ...['toy 0 1', 'toy 1 1', 'second 0 null', 'second 1 null', 'third 0 1', 'third 1 1'],
  ]);
  expect(results[2].error).toContain('Refused.');
  expect(starts).toHaveBeenCalledTimes(6);
  expect([...new Set(starts.mock.contexts)].map((kernel) => kernel.openSessions)).toEqual([0]);
});

test('one candidate has other trace and episode ids when it is run locally than when it is submitted', async () => {
  const local = await runLocally(pkg, FIXES, { task: 'toy' });
  const { receipt } = await scoreIn(await kernelFor(pkg), local.patch, null, 'toy');

  expect([receipt.patch_id, receipt.reward]).toEqual([local.receipt.patch_id, 1]);
  expect(receipt.trace_id).not.toBe(local.receipt.trace_id);
  expect(receipt.episode_id).not.toBe(local.episode_id);
});

test("the local runner's pinned receipt keeps its id", async () => {
  const kernel = await kernelFor(pkg);
  const [task, toolchain] = [kernel.task('toy'), kernel.toolchain('toy')];
  const agent = findAgent({ agent: ['sh', '-c', 'exit 3'] }, [{ task, toolchain }]);
  const run = await runAgent(await kernel.agentSandbox(), agent, { task, toolchain, name: 'toy', sample: 0 });
  const pinned = Object.create(task, { id: { value: `task-${'0'.repeat(64)}` } });
  const { receipt } = await score(pinned, run, null, { sandbox: 'bubblewrap', toolchain: {} });

  expect(receipt.execution_facts).toMatchObject({
    runner_profile: 'traaviis.local-runner.v1',
    agent: { filesystem: 'sandboxed', network: 'none', termination: 'exited', exit_code: 3 },
  });
  expect(receipt.episode_id).toMatchInlineSnapshot(
    `"episode-06b9b5fb690a56874a00cfc9e68eff0bdb2b2d7c89347badba46808082a6c8c7"`,
  );
});

test('a sandbox that does not start is a host fault, and the next run tries that episode again', async () => {
  const options = { output: scratch(), agent: ['sh', '-c', FIXES], jobs: 1 };
  const { start } = Kernel.prototype;
  vi.spyOn(Kernel.prototype, 'start').mockImplementationOnce(function (taskId) {
    vi.spyOn(BubblewrapSandbox.prototype, 'open').mockRejectedValueOnce(new Error('No namespaces left.'));
    return start.call(this, taskId);
  });

  const first = await evaluate(pkg, options);
  expect(first.summary).toMatchObject({
    null_rewards: 1,
    mean_reward: 1,
    causes: { host_fault: 1, resolved: 2 },
  });
  expect(everythingIn(options.output)).toContain('No namespaces left.');

  expect(await evaluate(pkg, options)).toMatchObject({
    reused: 2,
    summary: { null_rewards: 0, resolved: 3 },
  });
});
