import fs from 'node:fs';
import { expect, test } from 'vitest';
import { diskUse } from '../../src/tree/folder.js';
import { trvs } from '../support/cli.js';
import { scratch, writeFiles } from '../support/files.js';

const OLD = 'test/fixtures/0.1.0/packages';
const tasksOf = (pkg) => JSON.parse(fs.readFileSync(`${pkg}/bundle.json`, 'utf8')).tasks;
const scoreGold = (pkg, env, output = scratch()) =>
  trvs(['score', pkg, 'gold', '--output', output, '--json'], { env });

test('an old package is proved again once, into the cache, and its episodes are of the new format', async () => {
  const [env, output, size] = [{ XDG_CACHE_HOME: scratch() }, scratch(), diskUse(`${OLD}/calc`)];
  const [first, second] = [await scoreGold(`${OLD}/calc`, env, output), await scoreGold(`${OLD}/calc`, env)];
  expect([first.stderr, second.stderr].map((said) => said.includes('again'))).toEqual([true, false]);
  expect(second.json.episodes).toEqual(first.json.episodes);
  const receipt = JSON.parse(
    fs.readFileSync(`${output}/${first.json.episodes[0].episode_id}/receipt.json`, 'utf8'),
  );
  expect(receipt).toMatchObject({
    reward: 1,
    receipt_version: 'traaviis.episode-receipt.v2',
    verifier_versions: { patch: 'residency.patch.v2', tests: 'residency.tests.v2' },
  });
  expect(diskUse(`${OLD}/calc`)).toBe(size);
});

test("a task that today's rules refuse is named each time, and the others are scored", async () => {
  const env = { XDG_CACHE_HOME: scratch() };
  for (const _ of [1, 2]) {
    const { json, stderr } = await scoreGold(`${OLD}/inverted-task`, env);
    expect(stderr).toMatch(/left out inverted: its targets exist only through its solution/);
    expect(json.episodes.map(({ reward }) => reward)).toEqual([1]);
  }
});

test('a host on which a solution fails is refused, and that is not held against the task', async () => {
  const broken = writeFiles(scratch(), { sh: '#!/bin/sh\nexit 3\n' });
  fs.chmodSync(`${broken}/sh`, 0o755);
  const env = { XDG_CACHE_HOME: scratch() };
  expect((await scoreGold(`${OLD}/one-shot`, { ...env, TRVS_TOOLCHAIN: broken })).json.error.code).toBe(
    'TOOLCHAIN_UNFIT',
  );
  expect((await scoreGold(`${OLD}/one-shot`, env)).json.summary.mean_reward).toBe(1);
});

test('pack makes the same tasks of an old package, and the old ids still select them', async () => {
  const pkg = `${scratch()}/pkg`;
  expect((await trvs(['pack', `${OLD}/calc`, pkg, '--proofs', '2'])).code).toBe(0);
  const old = tasksOf(`${OLD}/calc`);
  expect(tasksOf(pkg)).toMatchObject(old.map(({ name, task_id }) => ({ name, former_ids: [task_id] })));
  const migrated = (await scoreGold(`${OLD}/calc`)).json.episodes;
  expect(migrated.map(({ task_id }) => task_id)).toEqual(tasksOf(pkg).map(({ task_id }) => task_id));

  const model_patch = fs.readFileSync(`${pkg}/solutions/${old[0].solution}.diff`, 'utf8');
  const folder = writeFiles(scratch(), {
    'p.jsonl': JSON.stringify({ instance_id: old[0].task_id, model_patch }),
  });
  const { json } = await trvs(['score', pkg, `${folder}/p.jsonl`, '--output', scratch(), '--json']);
  expect(json.episodes).toMatchObject([{ task: old[0].name, reward: 1 }]);
});

test('a prediction for a task of another split is left out, and is no mistake', async () => {
  const { environment, tasks } = JSON.parse(fs.readFileSync(`${OLD}/calc/bundle.json`, 'utf8'));
  const [split] = Object.entries(environment.splits).find(([, ids]) => ids.length === 1);
  const lines = tasks.map(({ name }) => JSON.stringify({ instance_id: name, model_patch: '' }));
  const file = `${writeFiles(scratch(), { 'p.jsonl': lines.join('\n') })}/p.jsonl`;
  const { json } = await trvs([
    'score',
    `${OLD}/calc`,
    file,
    '--split',
    split,
    '--output',
    scratch(),
    '--json',
  ]);
  expect(json).toMatchObject({ rejected: 0, outside_split: 1 });
});
