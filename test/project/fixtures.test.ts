// What earlier releases wrote must open and verify for ever. These files are never regenerated.
// Each release's `expected.json` pins the results. For a package it lists the tasks that stay usable.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CLI, trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { startServer } from '../support/server.js';

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));

/** The JSON that a command prints when it succeeds. */
async function answerOf(...args) {
  const result = await trvs([...args, '--json']);
  expect(result.code, result.stdout + result.stderr).toBe(0);
  return result.json;
}

/** A stored package's task, with the id and the solution that its release gave it. */
function storedTask(pkg, name) {
  const entry = readJson(`${pkg}/bundle.json`).tasks.find((task) => task.name === name);
  const patch = fs.readFileSync(`${pkg}/solutions/${entry.solution}.diff`, 'utf8');
  return { id: entry.task_id, patch, finding: entry.solution_finding };
}

function submitOnce(server, task, { patch, finding }) {
  return server.submit(task, { submission_version: 'traaviis.remote-submission.v1', patch, finding });
}

async function submitBySteps(server, task, { patch, finding }) {
  const session = await server.open(task);
  await server.call(session, 'bash', { command: `git apply <<'END'\n${patch}END` });
  return (await server.call(session, 'submit', { finding })).body;
}

/** Runs `trvs view` until the test ends, and gives its address. */
async function view(folder) {
  const child = spawn(process.execPath, [CLI, 'view', folder, '--port', '0', '--json']);
  onTestFinished(() => child.kill());
  let printed = '';
  for await (const text of child.stdout) {
    printed += text;
    if (printed.endsWith('}\n')) break;
  }
  return JSON.parse(printed).url;
}

describe.each(fs.readdirSync('test/fixtures'))('what release %s wrote', (release) => {
  const folder = `test/fixtures/${release}`;
  const expected = readJson(`${folder}/expected.json`);

  test('every fixture has pinned results', () => {
    const pinned = { ...expected, episodes: Object.fromEntries(expected.episodes.map(({ id }) => [id])) };
    for (const kind of ['packages', 'sources', 'outputs', 'episodes']) {
      expect(fs.readdirSync(`${folder}/${kind}`).sort()).toEqual(Object.keys(pinned[kind]).sort());
    }
  });

  describe.each(Object.entries(expected.packages))('the package %s', (name, tasks) => {
    const pkg = `${folder}/packages/${name}`;

    test('verifies, under the ids that it was given', async () => {
      const { bundle_id, tasks: stored } = readJson(`${pkg}/bundle.json`);
      expect(await answerOf('verify-bundle', pkg)).toMatchObject({
        ok: true,
        bundle_id,
        tasks: stored.map(({ name, task_id }) => ({ name, task_id })),
      });
    });

    test('is served by name and by old task id, and its solutions earn 1', async () => {
      const server = await startServer(pkg);
      onTestFinished(() => server.stop());
      const { interactive } = (await server.request('GET', '/describe')).body;
      const submit = interactive ? submitBySteps : submitOnce;
      expect(interactive === true).toBe(name === 'interactive');
      for (const task of tasks) {
        const stored = storedTask(pkg, task);
        expect(await submit(server, task, stored)).toMatchObject({ reward: 1 });
        expect(await submit(server, stored.id, stored)).toMatchObject({ reward: 1 });
      }
      expect(await answerOf('verify-episode', server.output)).toMatchObject({ result: 'closed' });
    });
  });

  test.each(Object.entries(expected.sources))(
    'the source %s packs, and its solutions earn 1',
    async (name, tasks) => {
      const pkg = path.join(scratch(), 'pkg');
      await answerOf('pack', `${folder}/sources/${name}`, pkg, '--proofs', '2');
      const { episodes } = await answerOf('score', pkg, 'gold', '--output', scratch());
      expect(episodes).toMatchObject(tasks.map((task) => ({ task, reward: 1 })));
    },
  );

  describe('the episode of', () => {
    let replays;
    beforeAll(async () => {
      replays = (await trvs(['verify-episode', `${folder}/episodes`, '--json'])).json.episodes;
    });

    for (const { about, id, reward } of expected.episodes) {
      test(`${about} replays with the reward ${reward}, and is shown`, async () => {
        const episode = `${folder}/episodes/${id}`;
        const executed = readJson(`${episode}/receipt.json`).verification.patch === 'pass';
        expect(replays.find((replay) => replay.path === episode)).toMatchObject({
          result: 'closed',
          problems: [],
          episode_id: id,
          reward,
          executed,
        });
        expect(await answerOf('show', episode)).toMatchObject({ damaged: false, episode_id: id, reward });
      });
    }
  });

  test('an interactive episode is shown with its steps', async () => {
    const { id } = expected.episodes.find(({ about }) => about === 'an interactive fix, by every tool');
    const { stdout } = await trvs(['show', `${folder}/episodes/${id}`]);
    for (const tool of ['read_file', 'edit_file', 'write_file', 'bash']) expect(stdout).toContain(tool);
  });

  test('the viewer explains every episode', async () => {
    const count = expected.episodes.length;
    const report = await answerOf('view', `${folder}/episodes`, '--export', `${scratch()}/report.html`);
    expect(report).toMatchObject({ episodes: count, explained: count });
    expect(fs.readFileSync(report.file, 'utf8')).not.toContain('"damaged":true');
  });

  describe.each(Object.entries(expected.outputs))('the output folder %s', (name, pinned) => {
    const output = `${folder}/outputs/${name}`;

    test('replays, and is viewed with its figures', async () => {
      const { result, episodes } = await answerOf('verify-episode', output);
      expect(result).toBe('closed');
      expect(episodes.map(({ reward }) => reward).sort()).toEqual(pinned.rewards);

      const url = await view(output);
      await expect
        .poll(async () => (await fetch(`${url}api/overview`)).json(), { timeout: 30_000 })
        .toMatchObject({
          complete: true,
          damaged: 0,
          summary: { episodes: pinned.episodes, mean_reward: pinned.mean_reward },
        });
    });

    test('takes a new run, and keeps its old episodes', async () => {
      const copy = path.join(scratch(), name);
      fs.cpSync(output, copy, { recursive: true });
      const { summary } = await answerOf(
        'score',
        `${folder}/packages/${pinned.package}`,
        'gold',
        '--output',
        copy,
      );
      expect(summary.mean_reward).toBe(1);
      expect(await answerOf('compare', output, copy)).toMatchObject({ incomparable: 0, losses: 0 });
      const old = fs.readdirSync(output).filter((entry) => entry.startsWith('episode-'));
      const { episodes } = await answerOf('verify-episode', copy, '--no-exec');
      expect(episodes.map(({ episode_id }) => episode_id)).toEqual(expect.arrayContaining(old));
    });
  });

  test.each(expected.comparisons)('$a compares with $b', async ({ a, b, ...counts }) => {
    const outputs = [a, b].map((name) => `${folder}/outputs/${name}`);
    expect(await answerOf('compare', ...outputs)).toMatchObject({ ...counts, incomparable: 0 });
  });

  test('two episodes of one task compare', async () => {
    const taskOf = ({ id }) => readJson(`${folder}/episodes/${id}/receipt.json`).task_id;
    const cheat = expected.episodes.find(({ about }) => about === 'a cheat in conftest.py');
    const paid = expected.episodes.find((one) => one.reward === 1 && taskOf(one) === taskOf(cheat));
    const pair = [paid, cheat].map(({ id }) => `${folder}/episodes/${id}`);
    expect((await answerOf('compare', ...pair)).differences).toContainEqual({ field: 'reward', a: 1, b: 0 });
  });
});
