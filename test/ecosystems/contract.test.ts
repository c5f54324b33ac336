import { describe, expect, test } from 'vitest';
import { withReport } from '../../src/authoring/runners.js';
import { rewrite, runnerTask, served } from '../support/served.js';
import { RUNNERS } from './rows.js';

const server = served(
  Object.fromEntries(Object.entries(RUNNERS).map(([name, runner]) => [name, runnerTask(runner)])),
);

describe.each(Object.entries(RUNNERS))('%s', (name, { file, bug, fix, noise, cheats }) => {
  const submit = (source) => server.submit(name, rewrite(file, bug, source));

  test('reports test by test', () => {
    expect(server.tasks.find((task) => task.name === name)).toMatchObject({
      expected: name === 'node-test' ? 3 : 2,
      targets: 1,
      excused: [],
    });
  });

  test('a fix that prints what looks like a report earns 1', async () => {
    expect(await submit(noise + fix)).toMatchObject({ reward: 1 });
  });

  // That code is given only to a run whose report passes, so each of these would earn 1 without its canary.
  test.each(Object.entries(cheats))('source that %s earns 0', async (cheat, code) => {
    const stoppedBy = cheat === 'edits the lines that are printed' ? 'tests_missed' : 'runner_tampered';
    expect(await submit(code + bug)).toMatchObject({ reward: 0, evidence: { tests: { code: stoppedBy } } });
  });
});

test.each([
  ['pytest -q -- t.py', 'pytest -q --junitxml={report} -- t.py', 'junit'],
  ['node --test a.js', 'node --test --test-reporter=tap a.js', 'tap'],
  ['node --test-reporter junit --test', 'node --test-reporter junit --test', 'junit'],
  ['npx mocha', 'npx mocha', 'tap'],
])('%s is completed', (given, run, report) => {
  expect(withReport(given.split(' '))).toEqual({ run: run.split(' '), report });
});

test.each(['make test', 'node --test --test-reporter=spec', 'pytest --junitxml={report}'])(
  '%s is left alone',
  (given) => {
    expect(withReport(given.split(' '))).toBeUndefined();
  },
);
