import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { compare } from '../../src/eval/compare.js';
import { evaluate } from '../../src/eval/evaluate.js';
import { readRun } from '../../src/eval/read-run.js';
import { scorePredictions } from '../../src/eval/score.js';
import { verifyEpisodes } from '../../src/evidence/verify.js';
import { CLI, trvs } from '../support/cli.js';
import { answer, FIX, packToy, toyTask, WRONG } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { FIXES, jsonLines, prediction, runLocally, saved } from './support.js';

const tasks = ['a', 'b', 'c', 'd'].map((name) => toyTask({ name, splits: name === 'a' ? ['first'] : [] }));

let pkg: string;
beforeAll(async () => {
  pkg = await packToy({ tasks });
});

async function scored(records, { from = pkg, output = scratch(), ...options } = {}) {
  const episodes = [];
  const onResult = (result) => episodes.push(result);
  const result = await scorePredictions(from, saved(jsonLines(records)), { output, onResult, ...options });
  return { ...result, episodes, output, rewards: episodes.map(({ reward }) => reward) };
}

describe('score', () => {
  test('a mixed file gives the known counts, in input order, and names its bad lines', async () => {
    const records = [
      prediction('a', answer('sleep 0.3; answer=2')),
      prediction('b', WRONG),
      prediction('a', `Here is the fix:\n\`\`\`diff\n${FIX}\`\`\``),
      prediction('nobody', FIX),
      prediction('b', 'I could not fix it.'),
      { instance_id: 'c' },
      prediction('c', ''),
      prediction('c', null),
    ];
    const file = saved(`${jsonLines(records)}{"instance_id": "d", "model_pa\n`);
    const output = path.join(scratch(), 'run-1');

    const { code, json, stderr } = await trvs([
      'score',
      pkg,
      file,
      '--output',
      output,
      '--json',
      '--swebench-report',
    ]);

    expect(code).toBe(1);
    expect(
      json.episodes.map(({ task, sample, reward, cause }) => `${task}${sample} ${reward} ${cause}`),
    ).toEqual([
      ...[
        'a0 1 resolved',
        'b0 0 wrong',
        'a1 1 resolved',
        'b1 0 did_not_apply',
        'c0 0 empty_patch',
        'c1 0 empty_patch',
      ],
    ]);
    expect(json.episodes[1]).toMatchObject({ status: 'ok', signals: { patch: 'pass', tests: 'fail' } });
    expect(json.summary).toMatchObject({ tasks: 4, mean_reward: 0.25, causes: { no_prediction: 1 } });
    expect(json.problems.map(({ line }) => line)).toEqual([4, 6, 9]);
    expect(stderr).toMatch(/PREDICTIONS_TASK_UNKNOWN: .*, line 4: .*"nobody"/);
    expect(stderr).toContain('scoring 6/6\n');
    expect(readRun(output)).toMatchObject({ complete: true, episodes: json.episodes });
    expect(JSON.parse(fs.readFileSync(path.join(output, 'org__model.run-1.json')))).toMatchObject({
      schema_version: 2,
      total_instances: 4,
      submitted_instances: 3,
      resolved_ids: ['a'],
      error_ids: ['b'],
      empty_patch_ids: ['c'],
      incomplete_ids: ['d'],
    });
    expect((await verifyEpisodes([output])).map(({ result }) => result)).toEqual(Array(5).fill('closed'));
  });

  test('gold and standard input; wrong answers still exit 0', async () => {
    const gold = await trvs(['score', pkg, 'gold', '--output', scratch()]);
    expect(gold).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('100.0%  (95% interval 51.0% to 100.0%)'),
    });
    const input = JSON.stringify({ a: { model_patch: WRONG }, b: prediction('b', FIX) });
    const piped = await trvs(['score', pkg, '-', '--split', 'first', '--output', scratch(), '--json'], {
      input,
    });
    expect([piped.code, piped.json.summary.mean_reward, piped.json.outside_split]).toEqual([0, 0, 1]);
  });

  test('a patch with lone surrogates is scored, and bytes that Python escaped are restored', async () => {
    const { rewards, episodes, output } = await scored([
      prediction('a', answer('answer=2 # \ud83d \udce9 \u{1f480}')),
    ]);
    expect(rewards).toEqual([1]);
    const patch = fs.readFileSync(path.join(output, episodes[0].episode_id, 'patch.diff'));
    expect(patch.toString('hex')).toContain('efbfbd20e920f09f9280');
  });

  test('tests that never end are counted as timed out', async () => {
    const tests = [{ run: ['sh', 'test/run.sh'], report: 'tap', timeout: 4 }];
    const from = await packToy({ tasks: [toyTask({ tests })] });
    expect((await scored([prediction('toy', answer('sleep 999'))], { from })).summary.causes.timed_out).toBe(
      1,
    );
  });

  test.each([
    ['PREDICTIONS_EMPTY', () => saved('\n')],
    ['PREDICTIONS_EMPTY', () => saved('[]')],
    ['PREDICTIONS_UNREADABLE', () => 'missing.jsonl'],
    ['PREDICTIONS_UNREADABLE', scratch],
  ])('%s leaves nothing behind', async (code, file) => {
    const output = path.join(scratch(), 'out');
    await expect(scorePredictions(pkg, file(), { output })).rejects.toMatchObject({ code });
    expect(fs.existsSync(output)).toBe(false);
  });

  test('an output folder inside the package is refused, and the package stays whole', async () => {
    const output = path.join(pkg, 'run');
    const refusal = { code: 'OUTPUT_INSIDE_PACKAGE' };
    await expect(scorePredictions(pkg, 'gold', { output })).rejects.toMatchObject(refusal);
    await expect(runLocally(pkg, FIXES, { task: 'a', output })).rejects.toMatchObject(refusal);
    expect(fs.existsSync(output)).toBe(false);
  });

  test('so is one that lies inside by way of a symlink, whether it exists or not', async () => {
    const link = path.join(scratch(), 'current');
    fs.symlinkSync(pkg, link);
    const before = fs.readdirSync(pkg, { recursive: true });
    for (const [given, output] of [
      [pkg, link],
      [pkg, path.join(link, 'new/run')],
      [link, path.join(pkg, 'run')],
    ]) {
      await expect(scorePredictions(given, 'gold', { output })).rejects.toMatchObject({
        code: 'OUTPUT_INSIDE_PACKAGE',
      });
    }
    expect(fs.readdirSync(pkg, { recursive: true })).toEqual(before);
  });

  test('predictions that lie where the index goes are not replaced', async () => {
    const text = jsonLines([prediction('a', FIX)]);
    const output = writeFiles(scratch(), { 'run.jsonl': text });
    const file = path.join(output, 'run.jsonl');
    await expect(scorePredictions(pkg, file, { output })).rejects.toMatchObject({
      code: 'RUN_INDEX_FOREIGN',
    });
    expect(fs.readFileSync(file, 'utf8')).toBe(text);
  });

  test('Ctrl-C leaves no copy of piped predictions', async () => {
    const temporary = scratch();
    const child = spawn(process.execPath, [CLI, 'score', pkg, '-', '--output', scratch()], {
      env: { ...process.env, TMPDIR: temporary },
    });
    await vi
      .waitUntil(() => fs.readdirSync(temporary).length > 0, 100_000)
      .finally(() => child.kill('SIGINT'));
    await once(child, 'exit');
    expect(fs.readdirSync(temporary)).toEqual([]);
  });
});

describe('running again', () => {
  test('reuses a result only while its patch, its task and its evidence are as they were', async () => {
    const { output, episodes } = await scored([prediction('a', WRONG), prediction('b', FIX)]);
    const again = (options) => scored([prediction('a', FIX), prediction('b', FIX)], { output, ...options });

    expect(await again()).toMatchObject({ reused: 1, rewards: [1, 1] });
    expect(await again()).toMatchObject({ reused: 2, rewards: [1, 1] });
    expect(await again({ fresh: true })).toMatchObject({ reused: 0 });
    fs.rmSync(path.join(output, episodes[1].episode_id), { recursive: true });
    expect(await again()).toMatchObject({ reused: 1, rewards: [1, 1] });
    const from = await packToy({ tasks: [tasks[0], { ...tasks[1], objective: 'Changed.' }] });
    expect(await again({ from })).toMatchObject({ reused: 1, rewards: [1, 1] });
  });

  test("reuses nothing once the agent's command, code or settings have changed", async () => {
    const folder = writeFiles(scratch(), { 'agent.sh': '. "$(dirname "$0")/step.sh"', 'step.sh': 'true' });
    const base = { output: scratch(), split: 'first', agent: ['sh', `${folder}/agent.sh`] };
    const run = async (options) => {
      const { reused, summary } = await evaluate(pkg, { ...base, ...options });
      return [reused, summary.resolved];
    };

    expect(await run()).toEqual([0, 0]);
    expect(await run({ samples: 2, jobs: 1 })).toEqual([1, 0]);
    writeFiles(folder, { 'step.sh': FIXES });
    expect(await run()).toEqual([0, 1]);
    expect(await run({ agent: [...base.agent, '--flag'] })).toEqual([0, 1]);
    expect(await run({ agentEnv: ['MODEL=small'] })).toEqual([0, 1]);
    expect(await run({ agentEnv: ['MODEL=large'] })).toEqual([0, 1]);
  });

  test('a prompt or a setting in a mounted folder is part of the agent, and a log is not', async () => {
    const folder = writeFiles(scratch(), { 'prompt.txt': 'answer=3\n', 'settings.json': '{}' });
    const agent = ['sh', '-c', `cat ${folder}/prompt.txt >answer.sh`];
    const options = { output: scratch(), split: 'first', agent, agentMount: [folder] };
    const runAfter = async (files) => {
      writeFiles(folder, files);
      const { reused, summary } = await evaluate(pkg, options);
      return [reused, summary.resolved];
    };

    expect(await runAfter({})).toEqual([0, 0]);
    expect(await runAfter({ 'prompt.txt': 'answer=2\n' })).toEqual([0, 1]);
    expect(await runAfter({ 'settings.json': '{"model": "large"}' })).toEqual([0, 1]);
    expect(await runAfter({ 'agent.log': 'x', '.cache/a.json': 'x', 'results.json': '' })).toEqual([1, 1]);
  });

  test.each(['SIGKILL', 'SIGINT'])('after %s, only what is left is done', async (signal) => {
    const [folder, output] = [writeFiles(scratch(), { hold: '' }), scratch()];
    const agent = `while [ $TRVS_TASK = c ] && [ -e ${folder}/hold ]; do sleep 1; done; ${FIXES}`;
    const words = [
      'eval',
      pkg,
      '--jobs',
      '1',
      '--output',
      output,
      '--agent-mount',
      folder,
      '--json',
      '--',
      'sh',
      '-c',
      agent,
    ];
    const child = spawn(process.execPath, [CLI, ...words], { stdio: 'ignore' });
    try {
      await vi.waitFor(() => expect(readRun(output)).toMatchObject({ header: {}, episodes: [{}, {}] }), {
        timeout: 100_000,
        interval: 100,
      });
    } finally {
      child.kill(signal);
    }
    expect(await once(child, 'exit')).toEqual(signal === 'SIGINT' ? [130, null] : [null, signal]);
    expect(readRun(output)).toMatchObject({ complete: false, tasks: [{ name: 'a' }, { name: 'b' }] });
    fs.rmSync(`${folder}/hold`);

    const { code, json } = await trvs(words);

    expect([code, json.reused, json.summary.resolved]).toEqual([0, 2, 4]);
  });

  test('a half-written last line of the index is passed over, and other damage is named', async () => {
    const { output } = await scored([prediction('a', null)]);
    fs.appendFileSync(path.join(output, 'run.jsonl'), '{"task": "');
    expect(readRun(output).episodes).toHaveLength(1);
    fs.appendFileSync(path.join(output, 'run.jsonl'), '\n');
    expect(() => readRun(output)).toThrow(/Line 4 of/);
  });
});

describe('compare', () => {
  test('two episodes of one task: what differs; of two tasks: incomparable', async () => {
    const { output, episodes } = await scored([
      prediction('a', WRONG),
      prediction('a', FIX),
      prediction('b', FIX),
    ]);
    const [wrong, right, other] = episodes.map(({ episode_id }) => path.join(output, episode_id));

    const { code, stdout } = await trvs(['compare', wrong, right]);

    expect(code).toBe(0);
    expect(stdout).toContain('  reward: 0 -> 1\n  tests: fail -> pass\n');
    expect(stdout).toContain('tests.missed: ["is secretly two"] -> null');
    expect(compare(right, right)).toMatchObject({ comparable: true, difference: 0, differences: [] });
    const refused = await trvs(['compare', right, other, '--json']);
    expect([refused.code, refused.json.why, refused.json.difference]).toEqual([1, 'different_task', null]);
    expect(() => compare(right, output)).toThrow(/two of one kind/);
  });

  test('a run against a folder with no index', async () => {
    const { output: a } = await scored([prediction('a', FIX), prediction('b', WRONG)]);
    const output = scratch();
    for (const task of ['a', 'b']) await runLocally(pkg, FIXES, { task, output });

    const { code, stdout } = await trvs(['compare', a, output]);

    expect(code).toBe(0);
    expect(stdout).toContain('win   b: 0.000 -> 1.000');
    expect(stdout).toContain('1 won, 0 lost, 1 tied, 2 incomparable');
    expect(stdout).toContain('The interval includes 0');
  });
});
