import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { renderDocument } from '../../../src/core/documents.js';
import { EvidenceStore } from '../../../src/evidence/store.js';
import { verifyEpisode } from '../../../src/evidence/verify.js';
import { Kernel } from '../../../src/kernel/kernel.js';
import { openKernel } from '../../../src/kernel/open.js';
import { submittedRun } from '../../../src/scoring/candidate.js';
import { FIX, packToy, toyTask } from '../../support/environment.js';
import { scratch } from '../../support/files.js';
import { wholeCopyOf } from '../../support/trees.js';
import { agentIn, interactiveKernel, MEND } from './support.js';

let kernel;
beforeAll(async () => {
  kernel = await interactiveKernel({
    tasks: [
      toyTask(),
      toyTask({ name: 'short', budget: { steps: 2 } }),
      toyTask({ name: 'hasty', budget: { time: 60, step_timeout: 1 } }),
      toyTask({ name: 'brief', budget: { time: 1 } }),
      toyTask({ name: 'cramped', limits: { disk: '2MiB', memory: '64MiB' } }),
    ],
  });
});

async function publish(episode) {
  const store = await EvidenceStore.open(scratch());
  await store.publish(episode);
  return path.join(store.folder, episode.receipt.episode_id);
}

test('an interactive environment has five tools and every operation', () => {
  expect(kernel.tools().map(({ name }) => name)).toEqual([
    'bash',
    'read_file',
    'write_file',
    'edit_file',
    'submit',
  ]);
  expect(kernel.describe()).toMatchObject({
    substrate_profile: 'workspace.repository.v1',
    operations: { observe: true, step: true, reset: true },
  });
});

test('a fix earns 1, leaves its litter behind, replays, and has the same id when it is repeated', async () => {
  const play = async () => {
    const agent = agentIn(kernel);
    await agent.step('edit_file', MEND);
    await agent.bash('mkdir __pycache__ node_modules; touch __pycache__/a.pyc node_modules/b answer.sh.orig');
    return agent.submit();
  };
  const episode = await play();
  expect(episode.receipt).toMatchObject({
    reward: 1,
    trace: [
      { tool: 'edit_file', target: 'answer.sh', is_error: false },
      { tool: 'bash', result_sha256: expect.stringMatching(/^[0-9a-f]{64}$/) },
    ],
    execution_facts: { agent: { filesystem: 'sandboxed', network: 'none', termination: 'submitted' } },
  });
  expect(episode.run.patch.toString().match(/^diff .*/gm)).toEqual(['diff --git a/answer.sh b/answer.sh']);
  expect((await play()).receipt.episode_id).toBe(episode.receipt.episode_id);
  expect((await verifyEpisode(await publish(episode))).result).toBe('closed');
});

test('a transcript that was changed, cut or removed is a mismatch', async () => {
  const agent = agentIn(kernel);
  await agent.bash('echo first');
  await agent.bash('echo second');
  const folder = await publish(await agent.submit());
  const file = `${folder}/transcript.json`;
  const whole = JSON.parse(fs.readFileSync(file, 'utf8'));
  const [first, second] = whole.steps;
  expect(second).toEqual({
    tool: 'bash',
    arguments: { command: 'echo second' },
    result: 'second\n',
    is_error: false,
  });
  for (const steps of [
    [first],
    [second, first],
    [first, { ...second, result: 'third\n' }],
    [first, { ...second, arguments: { ...second.arguments, timeout: 1 } }],
    null,
  ]) {
    fs.rmSync(file);
    if (steps) fs.writeFileSync(file, renderDocument({ ...whole, steps }));
    const verified = await verifyEpisode(folder);
    expect(verified.result).toBe('mismatch');
    expect(JSON.stringify(verified)).toContain('transcript.json');
  }
});

test('an agent that hunts finds neither the hidden tests nor the solution', async () => {
  // Scoring has unpacked the hidden layer into the cache by now, and used the launchers.
  const scored = agentIn(kernel);
  await scored.step('edit_file', MEND);
  await scored.submit();
  const { bash } = agentIn(kernel);
  await bash('echo "is secretly two" >/tmp/planted');
  const roots = '$(ls -d /* | grep -vxE "/(usr|bin|sbin|lib.*|proc|dev|etc|opt|root|home)")';
  expect(await bash(`grep -rlsE 'secretly tw[o]|answer=[2]' ${roots}; true`)).toBe('/tmp/planted\n');
  expect(await bash("git cat-file --batch-all-objects --batch | grep -acE 'secretly|answer=2'")).toMatch(
    /^0\n/,
  );
  const { folder } = kernel.parts.package;
  expect(
    await bash(`ls -d test ${folder} ${process.env.XDG_CACHE_HOME} /layers /proc/1/root/layers 2>/dev/null`),
  ).toBe('[Exit code 2.]');
  expect(kernel.prompt('toy')).not.toMatch(/secretly|answer=2|run\.sh/);
});

test('nothing that was left running or lying around reaches the scoring', async () => {
  const agent = agentIn(kernel);
  await agent.bash(
    '(while :; do echo answer=2 >/tmp/a; sleep 0.01; done) >/dev/null 2>&1 & echo answer=2 >/tmp/a',
  );
  expect(await agent.bash('cat /proc/[0-9]*/comm | grep -c sleep')).toMatch(/^0\n/);
  await agent.bash(
    'mkdir .cache test; echo answer=2 >.cache/a; echo "echo ok 1; echo 1..1" >test/run.sh; echo "for f in /tmp/a .cache/a; do [ -e \\$f ] && . \\$f; done" >answer.sh',
  );
  expect((await agent.submit()).receipt).toMatchObject({
    reward: 0,
    verification: { patch: 'pass', tests: 'fail' },
  });
});

test('steps run in order, sessions do not touch each other, and submit waits its turn', async () => {
  const [one, other] = [agentIn(kernel), agentIn(kernel)];
  const steps = ['sleep 0.2; echo a >>/tmp/log', 'echo b >>/tmp/log', 'cat /tmp/log'].map(one.bash);
  const mended = one.step('edit_file', MEND);
  const episode = one.submit();
  await expect(one.bash('true')).rejects.toMatchObject({ code: 'KERNEL_SESSION_STATE' });
  expect(await steps[2]).toBe('a\nb\n');
  await mended;
  expect(await other.bash('cat answer.sh; ls /tmp')).toBe('answer=1\n');
  expect((await episode).receipt.reward).toBe(1);
});

test('observe tells the changes and the budget, and reset restores the subject but not the budget', async () => {
  const agent = agentIn(kernel);
  expect(await kernel.observe(agent.sessionId)).toEqual({
    prompt: kernel.prompt('toy'),
    changed_files: [],
    budget_left: { steps: 200, time: 3600, step_timeout: 300 },
  });
  await agent.bash('echo answer=2 >answer.sh; touch /tmp/note');
  expect((await kernel.observe(agent.sessionId)).changed_files).toEqual(['answer.sh']);
  expect(await kernel.reset(agent.sessionId)).toMatchObject({
    changed_files: [],
    budget_left: { steps: 199 },
  });
  expect(await agent.bash('cat answer.sh; ls /tmp; git status --short')).toBe('answer=1\n');
  const { receipt } = await agent.submit();
  expect([receipt.reward, receipt.trace.map(({ tool }) => tool)]).toEqual([0, ['bash', 'reset', 'bash']]);
});

test('when the steps run out, the workspace is scored as it stands', async () => {
  const agent = agentIn(kernel, 'short');
  expect(await agent.bash('echo hello')).toBe('hello\n\n[1 step left.]');
  expect(await agent.step('edit_file', MEND)).toMatchObject({ is_error: false, out_of_budget: true });
  expect(await agent.bash('echo answer=3 >answer.sh')).toMatch(/not run/);
  const { receipt } = await kernel.finalize(agent.sessionId, kernel.runAsItStands(agent.sessionId));
  expect([receipt.reward, receipt.execution_facts.agent.termination]).toEqual([1, 'out_of_budget']);
});

test("a step stops at its timeout and the session goes on, until the episode's time is spent", async () => {
  const hasty = agentIn(kernel, 'hasty');
  expect(await hasty.step('bash', { command: 'sleep 600', timeout: 900 })).toEqual({
    text: '[Stopped: it ran for longer than 1 s.]',
    is_error: true,
    out_of_budget: false,
  });
  expect((await kernel.observe(hasty.sessionId)).budget_left.time).toBe(59);
  expect(await agentIn(kernel, 'brief').step('bash', { command: 'sleep 600' })).toMatchObject({
    out_of_budget: true,
  });
});

test('an agent recovers from a full disk and from running out of memory', async () => {
  const agent = agentIn(kernel, 'cramped');
  expect(await agent.bash('cat /dev/zero >big')).toMatch(/disk is full/);
  await agent.bash('rm big');
  expect(await agent.bash('tail /dev/zero')).toMatch(/ran out of memory/);
  expect((await agent.step('edit_file', MEND)).is_error).toBe(false);
  expect((await agent.submit()).receipt.reward).toBe(1);
});

test('an agent that wrecks its workspace still gets a number', async () => {
  for (const command of [
    'chmod 0 /workspace /tmp /run/trvs/out',
    'rm -rf /workspace/* .git',
    'kill -9 -1',
    'cat /dev/zero >big',
  ]) {
    const agent = agentIn(kernel, 'cramped');
    await agent.bash(command);
    await agent.bash('true');
    expect((await agent.submit()).receipt.reward).toBe(0);
  }
});

test('a workspace that the host loses ends the episode with a null reward, and names no host path', async () => {
  const agent = agentIn(kernel);
  await agent.step('edit_file', MEND);
  const own = await interactiveKernel({ files: { 'subject/only-here': 'evicted' } });
  const unlucky = agentIn(own);
  await unlucky.step('edit_file', MEND);
  fs.rmSync(wholeCopyOf(own.task('toy').subject), { recursive: true });
  expect(await unlucky.step('bash', { command: 'true' })).toEqual({
    text: 'The host lost the workspace (SANDBOX_LAYER_LOST).',
    is_error: true,
    out_of_budget: true,
  });
  expect((await own.finalize(unlucky.sessionId, own.runAsItStands(unlucky.sessionId))).receipt).toMatchObject(
    {
      status: 'error',
      reward: null,
    },
  );
  expect((await agent.submit()).receipt.reward).toBe(1);
});

test('an agent that was given no workspace gets a null reward, unless a later step got one', async () => {
  const [unlucky, patient] = [agentIn(kernel), agentIn(kernel)];
  const open = vi.spyOn(await kernel.agentSandbox(), 'open').mockRejectedValue(new Error('No space left.'));
  for (const agent of [unlucky, patient])
    await expect(agent.step('edit_file', MEND)).rejects.toThrow('space');
  open.mockRestore();
  expect((await unlucky.submit()).receipt).toMatchObject({ status: 'error', reward: null });
  await patient.step('edit_file', MEND);
  expect((await patient.submit()).receipt.reward).toBe(1);
});

test('layers that are lost just before submit give a null reward, and no patch that deletes them', async () => {
  const own = await interactiveKernel({ files: { 'subject/only-here': 'cleared' } });
  const agent = agentIn(own);
  await agent.step('edit_file', MEND);
  await own.observe(agent.sessionId);
  fs.rmSync(wholeCopyOf(own.task('toy').subject), { recursive: true });
  expect((await agent.submit()).receipt).toMatchObject({ status: 'error', reward: null, patch_id: null });
});

test("each step keeps a long session's layers from eviction", async () => {
  const agent = agentIn(kernel);
  await agent.bash('true');
  const marker = `${wholeCopyOf(kernel.task('toy').subject)}.used`;
  fs.utimesSync(marker, 1, 1);
  vi.setSystemTime(Date.now() + 120_000);
  await agent.bash('true').finally(() => vi.useRealTimers());
  expect(fs.statSync(marker).mtimeMs).toBeGreaterThan(1000);
});

test('a malformed step spends nothing', async () => {
  const agent = agentIn(kernel, 'short');
  for (const [tool, input, code] of [
    ['bash', {}, 'KERNEL_ARGUMENTS_FIELD'],
    ['bash', { command: 'true', reward: 1 }, 'KERNEL_ARGUMENTS_FIELD'],
    ['bash', { command: 'a\0b' }, 'KERNEL_ARGUMENTS_TYPE'],
    ['write_file', { path: 'a', content: '\ud800' }, 'KERNEL_ARGUMENTS_TYPE'],
    ['submit_candidate', {}, 'KERNEL_TOOL_UNKNOWN'],
  ]) {
    await expect(agent.step(tool, input)).rejects.toMatchObject({ code });
  }
  expect((await kernel.observe(agent.sessionId)).budget_left.steps).toBe(2);
});

test('workspaces are made on first use and bounded, and a refused step spends nothing', async () => {
  const outcome = { exitCode: 0, limit: null, stdout: '', stderr: '', milliseconds: 0 };
  const open = vi.fn(async () => ({ run: async () => outcome, release() {}, changes: async () => [] }));
  const crowded = new Kernel({ ...kernel.parts, sandbox: async () => ({ open }) });
  const agents = Array.from({ length: 4097 }, () => agentIn(crowded));
  const [first, last] = [agents[0], agents.at(-1)];
  await crowded.observe(first.sessionId);
  expect(open).not.toHaveBeenCalled();
  await Promise.allSettled(agents.slice(0, -1).map(({ bash }) => bash('true')));
  await expect(last.bash('true')).rejects.toMatchObject({ code: 'KERNEL_OVERLOADED' });
  crowded.close(first.sessionId);
  await last.bash('true');
  expect((await crowded.observe(last.sessionId)).budget_left.steps).toBe(199);
  for (const { sessionId } of agents) crowded.close(sessionId);
});

test('a finding is scored against the unpatched files', async () => {
  const citations = [{ path: 'answer.sh', start_line: 1, end_line: 1, quote: 'answer=1' }];
  const agent = agentIn(kernel);
  await agent.step('edit_file', MEND);
  const { receipt } = await agent.submit({ finding: { summary: 'It was one.', citations } });
  expect(receipt.verification).toMatchObject({ citations: 'pass', finding_completeness: 'pass' });
});

test('a ready-made patch is scored as it came', async () => {
  const { receipt } = await kernel.finalize(
    kernel.start('toy').sessionId,
    submittedRun(Buffer.from(FIX), null),
  );
  expect([receipt.reward, receipt.execution_facts.runner_profile]).toEqual([1, 'traaviis.ors-submission.v1']);
});

test('a one-shot task seals no budget, and refuses one', async () => {
  const oneShot = await openKernel(await packToy());
  await oneShot.shutDown();
  expect(oneShot.task('toy').document).not.toHaveProperty('budget');
  await expect(packToy({ tasks: [toyTask({ budget: { steps: 1 } })] })).rejects.toThrow(/mode: interactive/);
});
