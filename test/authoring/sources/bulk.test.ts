import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { pack } from '../../../src/authoring/pack.js';
import { mine } from '../../../src/authoring/sources/history.js';
import { importSweBench } from '../../../src/authoring/sources/swe-bench.js';
import { LocalPool } from '../../../src/execution/executor.js';
import { CLI, trvs } from '../../support/cli.js';
import { scratch, writeFiles } from '../../support/files.js';
import { add, COMMAND, commit, git, repository, tasksOf, UNWATCHED, version, wants } from './support.js';

const namesOf = (tasks) => tasks.map(({ name }) => name.replace(/-[0-9a-f]{10}$/, ''));
const repos = scratch();
const repo = path.join(repos, 'toy__answers');
const ids = {};

beforeAll(() => {
  repository(version(1), repo);
  ids.two = commit(repo, version(2), 'Answer two (#7)');
  commit(repo, { README: '' }, 'Describe');
  commit(repo, { README: 'x', 'test/run.sh': `${wants(2)}\n` }, 'Tidy');
  ids.three = commit(repo, version(3), 'Answer three');
  ids.four = commit(repo, version(4), 'Answer four');
});

describe('mine', () => {
  const options = { repo, command: COMMAND };

  test('keeps the commits that are tasks, newest first, and runs no test a second time', async () => {
    const folder = scratch();
    const { refused } = await mine(folder, options);
    expect(namesOf(tasksOf(folder))).toEqual(['answer-four', 'answer-three', 'answer-two']);
    expect(refused.map(({ reason }) => reason)).toEqual([
      expect.stringContaining('already passes'),
      'it changes no test.',
    ]);
    writeFiles(folder, {
      'trvs.yaml': fs.readFileSync(`${folder}/trvs.yaml`, 'utf8').replaceAll('OWN_PROOFS', 'NEW_PROOFS'),
    });
    const runs = vi.spyOn(LocalPool.prototype, 'run');
    expect(await mine(folder, options)).toMatchObject({
      added: [],
      present: { length: 3 },
      refused,
    });
    expect(runs).not.toHaveBeenCalled();
    runs.mockRestore();
    expect(fs.readdirSync(folder)).toEqual(['tasks', 'trvs.yaml']);
    expect(fs.readdirSync(`${folder}/tasks`)).toHaveLength(3);
  });

  test('--limit counts the tasks that are there, however they were added; --since bounds the walk', async () => {
    const { folder } = await add(repo);
    expect(namesOf((await mine(folder, { ...options, limit: 2 })).added)).toEqual(['answer-three']);
    expect(await mine(folder, { ...options, since: ids.two })).toMatchObject({
      added: [],
      refused: { length: 2 },
    });
  });

  test('exits 1 and writes nothing when it finds no task', async () => {
    const home = scratch();
    const { code } = await trvs(['mine', `${home}/env`, '--repo', repo, '--since', 'HEAD', '--', ...COMMAND]);
    expect([code, fs.readdirSync(home)]).toEqual([1, []]);
  });

  test.each(['SIGINT', 'SIGKILL'])('after %s it keeps what it had, and goes on', async (signal) => {
    const [folder, gate] = [scratch(), writeFiles(scratch(), { shut: '' })];
    const wait = `while [ -e ${gate}/shut ] && grep -rq answer=2 .; do sleep 0.2; done; sh test/run.sh`;
    const words = [
      'mine',
      folder,
      '--repo',
      repo,
      '--toolchain',
      gate,
      '--jobs',
      '4',
      '--',
      'sh',
      '-c',
      wait,
    ];
    const child = spawn(process.execPath, [CLI, ...words], { stdio: 'ignore' });
    const closed = once(child, 'close');
    await vi.waitUntil(() => fs.existsSync(`${folder}/trvs.yaml`), 100_000).finally(() => child.kill(signal));
    await closed;
    expect(namesOf(tasksOf(folder))).toEqual(['answer-four']);
    fs.rmSync(`${gate}/shut`);
    expect(await trvs(words)).toMatchObject({ code: 0, stdout: expect.stringContaining('Added 2 tasks') });
    expect(fs.readdirSync(folder)).toEqual(['tasks', 'trvs.yaml']);
  });
});

describe('import swe-bench', () => {
  const options = { repos, command: COMMAND };
  const row = (name, fields = {}) => ({
    instance_id: `toy__${name}`,
    repo: 'toy/answers',
    base_commit: git(repo, 'rev-parse', `${ids[name]}^`).trim(),
    problem_statement: `It is not ${name}.\r\nMend it.`,
    hints_text: 'Never shown.',
    patch: git(repo, 'show', '--format=', ids[name], '--', 'answer.sh'),
    test_patch: git(repo, 'show', '--format=', ids[name], '--', 'test'),
    FAIL_TO_PASS: '["answer"]',
    PASS_TO_PASS: [],
    ...fields,
  });
  const saved = (text) => `${writeFiles(scratch(), { rows: text })}/rows`;
  const lines = (rows) => rows.map((one) => JSON.stringify(one)).join('\n');

  test('a bare clone is found though an archive has dropped its empty folders', async () => {
    const clones = scratch();
    git(clones, 'clone', '--quiet', '--bare', repo, 'toy__answers');
    fs.rmSync(`${clones}/toy__answers/objects/info`, { recursive: true });
    const result = await importSweBench(scratch(), saved(lines([row('two')])), { ...options, repos: clones });
    expect(result).toMatchObject({ added: [{ name: 'toy__two' }], refused: [] });
  });

  test('every form of the file gives the same tasks, once', async () => {
    const rows = [row('two'), row('three', { FAIL_TO_PASS: ['answer'], PASS_TO_PASS: '[]' })];
    const forms = [
      lines(rows),
      `\ufeff${lines(rows).replace('\n', '\r\n\r\n')}\r\n`,
      JSON.stringify(rows, null, 2),
    ];
    const folders = forms.map(() => scratch());
    for (const [index, text] of forms.entries()) {
      const result = await importSweBench(folders[index], saved(text), { ...options, timeout: 60 });
      expect(result).toMatchObject({
        added: [{ warnings: [UNWATCHED] }, { warnings: [UNWATCHED] }],
        refused: [],
      });
      expect(tasksOf(folders[index])).toEqual(tasksOf(folders[0]));
    }
    expect(tasksOf(folders[0])[0]).toMatchObject({ name: 'toy__two', objective: 'It is not two.\nMend it.' });
    expect((await importSweBench(folders[0], saved(forms[0]), options)).present).toHaveLength(2);
  });

  test('names each bad row by its line, keeps the rest, and exits 1', async () => {
    const other = (name, fields) => JSON.stringify(row('two', { instance_id: name, ...fields }));
    const stillFails =
      'diff --git a/test/run.sh b/test/run.sh\n@@ -2 +2,2 @@\n-echo 1..1\n+echo 1..2\n+trap "echo not ok 2 b" EXIT\n';
    const text = [
      '{"instance_id": "cut',
      other('no-clone', { repo: 'toy/other' }),
      other('no-commit', { base_commit: 'f'.repeat(40) }),
      other('no-field', { patch: undefined }),
      other('no-fit', { patch: row('four').patch }),
      other('../out'),
      other('unfixed', { test_patch: row('two').test_patch + stillFails, FAIL_TO_PASS: ['answer', 'b'] }),
      other('good', { PASS_TO_PASS: ['unheard of'] }),
      other('good'),
    ].join('\n');
    const folder = scratch();
    const words = ['import', 'swe-bench', folder, saved(text), '--repos', repos, '--json', '--', ...COMMAND];
    const { code, json, stderr } = await trvs(words);
    const reasons = [
      'not JSON',
      'no clone',
      'no commit',
      'patch: missing',
      'does not apply',
      'instance_id',
      'FAIL_TO_PASS fail',
    ];
    expect(json.refused).toMatchObject([
      ...reasons.map((reason, index) => ({ line: index + 1, reason: expect.stringContaining(reason) })),
      { line: 9, reason: 'line 8 has the same instance_id.' },
    ]);
    expect(stderr).toMatch(/warning: good: .*PASS_TO_PASS.*unheard of/);
    expect([code, fs.readdirSync(`${folder}/tasks`)]).toEqual([1, ['good']]);
  });
});

test('pack proves in parallel, reuses unchanged proofs, and names what --skip-broken leaves out', async () => {
  const [folder, pkg] = [scratch(), path.join(scratch(), 'pkg')];
  const [broken] = (await mine(folder, { repo, command: COMMAND, env: { OWN_PROOFS: '1' } })).added;
  writeFiles(folder, {
    'trvs.yaml': fs.readFileSync(`${folder}/trvs.yaml`, 'utf8').replaceAll('OWN_PROOFS', 'NEW_PROOFS'),
  });
  const runs = vi.spyOn(LocalPool.prototype, 'run');
  const tasksBegun = [];
  const onProgress = () => tasksBegun.push(runs.mock.calls.filter(([job]) => job.changes.length > 0).length);
  expect(await pack(folder, pkg, { proofs: 1, jobs: 3, onProgress })).toMatchObject({ proofs_reused: 0 });
  // One task alone runs its solution twice.
  expect(tasksBegun[1]).toBeGreaterThan(2);
  runs.mockRestore();

  writeFiles(folder, { [`tasks/${broken.name}/hidden/test/run.sh`]: wants(9) });
  await expect(pack(folder, pkg, { proofs: 1 })).rejects.toMatchObject({ code: 'TASK_REFUSED' });
  expect(await pack(folder, pkg, { proofs: 1, skipBroken: true })).toMatchObject({
    tasks: { length: 2 },
    proofs_reused: 2,
    skipped: [{ name: broken.name, reason: expect.stringContaining('its solution fails') }],
  });
});
