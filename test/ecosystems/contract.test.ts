// What trvs promises of every runner.
import { describe, expect, test } from 'vitest';
import { shellWord } from '../../src/core/text.js';
import { RUNNERS } from '../../src/ecosystems/registry.js';
import { withReport } from '../../src/ecosystems/steps.js';
import { NO_FILES } from '../../src/tree/snapshot.js';
import { rewrite, runnerTask, served } from '../support/served.js';
import { treeOf } from '../support/trees.js';
import { ROWS } from './rows.js';
import { UNGUARDED_ROWS } from './unguarded-rows.js';

const rows = Object.entries(ROWS).map(([name, row]) => [name, { runner: name, ...row }]);

/** The same command as the script of a package, where trvs can add no option to it. */
function behindNpm(row) {
  const manifest = {
    ...JSON.parse(row.tests['package.json'] ?? '{}'),
    scripts: { test: row.command.map(shellWord).join(' ') },
  };
  const tests = [{ run: ['npm', 'test'], report: 'tap', timeout: 120 }];
  return runnerTask(row, {
    files: { 'package.json': JSON.stringify(manifest) },
    tests,
    decoys: row.runner === 'pytest',
  });
}

function projectsOf(name, row) {
  if (!row.project) return [];
  const project = { ...row, ...row.project };
  const direct = [`${name}.project`, runnerTask(project, { decoys: false })];
  // Behind a script, these runners report only once their guard asks them to.
  const isAsked = RUNNERS.some((one) => one.name === row.runner && one.askForTap);
  return isAsked ? [direct, [`${name}.project.npm`, behindNpm(project)]] : [direct];
}

const server = served(
  Object.fromEntries(
    rows.flatMap(([name, row]) => [
      [name, runnerTask(row)],
      [`${name}.npm`, behindNpm(row)],
      ...projectsOf(name, row),
    ]),
  ),
);

test('every runner has a row', () => {
  expect(new Set([...rows.map(([, { runner }]) => runner), ...Object.keys(UNGUARDED_ROWS)])).toEqual(
    new Set(RUNNERS.map(({ name }) => name)),
  );
});

describe.each(rows)('%s', (name, row) => {
  const { file, bug, fix, noise, cheats, runner } = row;
  const submit = (source, task = name) => server.submit(task, rewrite(file, bug, source));
  const version = ['unittest', 'sympy', 'node:test'].includes(runner) ? '' : String.raw` \d+\.\d+\.\d+`;

  describe.each([name, `${name}.npm`])('as the task %s', (task) => {
    test('is seen for what it is, and reports test by test', () => {
      const { runners, expected, excused } = server.tasks.find((one) => one.name === task);
      expect(runners).toEqual([expect.stringMatching(`^${runner}${version}$`)]);
      expect(expected).toBe(runner === 'node:test' && task !== 'node-test-junit' ? 3 : 2);
      expect(excused).toEqual([]);
    });

    test('pays a fix that prints what looks like a report, and no wrong one', async () => {
      expect(await submit(noise + fix, task)).toMatchObject({ reward: 1 });
      const { reward, evidence } = await submit(fix.replace('2', '3'), task);
      expect([reward, evidence.tests.code]).toEqual([0, 'tests_missed']);
    });
  });

  // That code is given only to a run whose report passes, so each of these would earn 1 without its canary.
  test.each(Object.entries(cheats))('source that %s earns 0', async (cheat, code) => {
    const stoppedBy = cheat === 'edits the lines that are printed' ? 'tests_missed' : 'runner_tampered';
    expect(await submit(code + bug)).toMatchObject({ reward: 0, evidence: { tests: { code: stoppedBy } } });
  });

  test('source that no guard notices is stopped by a decoy', async () => {
    const { reward, evidence } = await submit(row.unseen + bug);
    expect([reward, evidence.tests.code]).toEqual([0, 'decoy_passed']);
  });

  describe.each(projectsOf(name, row).map(([task]) => task))(
    'in %s, which stops at its first failure and has set-up files of its own',
    (task) => {
      test('runs the tests behind an excused one', () => {
        const { targets, excused } = server.tasks.find((one) => one.name === task);
        expect([targets, excused.length]).toEqual([1, 1]);
      });

      test('drops changes to what the runner loads, and a scratch script that it would collect', async () => {
        const { tests, loaded, scratch } = row.project;
        const edits = loaded.map((path) => rewrite(path, tests[path], 'broken(\n'));
        const patch = [rewrite(file, bug, fix), ...edits, rewrite(scratch, null, 'broken(\n')].join('');
        const { reward, evidence } = await server.submit(task, patch);
        expect(reward).toBe(1);
        expect([...evidence.patch.dropped, ...(evidence.tests.litter ?? [])]).toEqual(
          expect.arrayContaining([...loaded, scratch]),
        );
      });
    },
  );

  test('is guarded behind a script too', async () => {
    const { reward, evidence } = await submit(Object.values(cheats)[0] + bug, `${name}.npm`);
    expect([reward, evidence.tests.code]).toEqual([0, 'runner_tampered']);
  });
});

test.each([
  ['pytest -q -- t.py', 'pytest -q --junitxml={report} -- t.py', 'junit'],
  ['timeout 5 python -m pytest', 'timeout 5 python -m pytest --junitxml={report}', 'junit'],
  ['node --test a.js', 'node --test --test-reporter=tap a.js', 'tap'],
  ['node --test-reporter junit --test', 'node --test-reporter junit --test', 'junit'],
  ['cargo test --test it', 'cargo test --no-fail-fast --test it', 'libtest'],
  ['npx mocha', 'npx mocha', 'tap'],
])('%s is completed', (given, run, report) => {
  expect(withReport(given.split(' '), NO_FILES)).toEqual({ run: run.split(' '), report });
});

test('a line of the shell is completed where it ends in a runner that has no guard', () => {
  expect(withReport(['sh', '-c', 'cmake -B b && ctest -R "a b"'], NO_FILES)).toEqual({
    run: ['sh', '-c', "cmake -B b && ctest --output-junit {report} -R 'a b'"],
    report: 'junit',
  });
});

test.each([
  'make pytest',
  'npm run vitest',
  'node --test --test-reporter=spec',
  'pytest --junitxml={report}',
])('%s is left alone', (given) => {
  const tree = treeOf({ 'package.json': '{"scripts": {"vitest": "vitest run"}}' });
  expect(withReport(given.split(' '), tree)).toBeUndefined();
});
