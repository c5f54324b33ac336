// What spares a wrong patch the whole suite, in each runner that has a guard.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { shellWord } from '../../src/core/text.js';
import { rewrite, runnerTask, served } from '../support/served.js';
import { ROWS } from './rows.js';

const python = (head, indent) => (checks) =>
  head +
  checks.map(([name, check]) => `${indent}def test_${name}(${indent && 'self'}): assert ${check}\n`).join('');
const script = (head, one) => (checks) => head + checks.map(([name, check]) => one(name, check)).join('');
const subject = "const { f } = require('./m.js');\n";
const expecting = (name, check) => `test('${name}', () => expect(${check}).toBe(true));\n`;
const asserting = (test) => (name, check) => `${test}('${name}', () => assert.equal(${check}, true));\n`;

/** The two files' names, how tests are written in them, and whether the guard can end a run. */
const SUITES = {
  pytest: [['test_a.py', 'test_b.py'], python('from m import f\n', ''), true],
  unittest: [
    ['test_a.py', 'test_b.py'],
    python('import unittest\nfrom m import f\nclass T(unittest.TestCase):\n', '    '),
    true,
  ],
  sympy: [['t.py', 't.py'], python('from m import f\n', ''), false],
  'node-test': [
    ['a.test.js', 'b.test.js'],
    script(
      `${subject}const test = require('node:test'), assert = require('node:assert');\n`,
      asserting('test'),
    ),
    false,
  ],
  tape: [
    ['a.test.js', 'b.test.js'],
    script(
      `${subject}const test = require('tape');\n`,
      (name, check) => `test('${name}', (t) => { t.equal(${check}, true); t.end(); });\n`,
    ),
    true,
  ],
  mocha: [
    ['a.test.js', 'b.test.js'],
    script(`${subject}const assert = require('assert');\n`, asserting('it')),
    true,
  ],
  jest: [['a.test.js', 'b.test.js'], script(subject, expecting), false],
  vitest: [
    ['a.test.mjs', 'b.test.mjs'],
    script("import { expect, test } from 'vitest';\nimport { f } from './m.mjs';\n", expecting),
    false,
  ],
};

const OTHERS = Array.from({ length: 20 }, (_, index) => [`positive${index + 10}`, 'f() > 0']);
const TARGET = [['two', 'f() == 2']];

/** Behind a script, where no word of the command can be changed. The target is hidden, and its file runs last. */
function taskOf(name, keys) {
  const [[first, second], write] = SUITES[name];
  const row = ROWS[name];
  const command = row.command.flatMap((word) => {
    if (!/^t(?:\.\w+)?$/.test(word) || name === 'sympy') return word;
    return name === 'unittest' ? [] : [first, second];
  });
  const own = Object.entries(row.tests).filter(([file]) => !/^t\./.test(file));
  const manifest = {
    ...JSON.parse(row.tests['package.json'] ?? '{}'),
    scripts: { test: command.map(shellWord).join(' ') },
  };
  const files = {
    ...Object.fromEntries(own),
    [first]: write(OTHERS),
    'package.json': JSON.stringify(manifest),
  };
  return runnerTask(
    { ...row, tests: files },
    {
      hidden: { [second]: write(first === second ? [...OTHERS, ...TARGET] : TARGET) },
      tests: [{ run: ['sh', '-c', `true; ${manifest.scripts.test}`], report: 'tap', timeout: 120 }],
      ...keys,
    },
  );
}

const stopping = Object.keys(SUITES).filter((name) => SUITES[name][2]);
const { pytest } = ROWS;
const pytestTask = (tests, keys = {}) =>
  runnerTask({ ...pytest, tests: { 't.py': SUITES.pytest[1](tests) } }, { decoys: false, ...keys });
const SLOW = [['slow', '__import__("time").sleep(3) is None']];
const launched = (run, scripts) =>
  taskOf('tape', {
    targets_first: true,
    tests: [{ run, report: 'tap', timeout: 120 }],
    hidden: { 'b.test.js': SUITES.tape[1](TARGET), 'package.json': JSON.stringify({ scripts }) },
  });
const server = served({
  npx: launched(['npx', 'tape', '*.test.js'], {}),
  npm: launched(['npm', 'test', '--', 'b.test.js'], { test: 'tape a.test.js' }),
  pretest: launched(['npm', 'test'], { pretest: 'true', test: 'tape *.test.js' }),
  ...Object.fromEntries(Object.keys(SUITES).map((name) => [name, taskOf(name, { targets_first: true })])),
  ...Object.fromEntries(
    stopping.map((name) => [`${name}.whole`, taskOf(name, { targets_first: false, decoys: false })]),
  ),
  slow: pytestTask([...SLOW, ...TARGET]),
  quick: pytestTask([OTHERS[0], ...TARGET]),
  dependent: pytestTask([
    ['first', 'globals().update(two=2) or __import__("time").sleep(1.5) is None'],
    ['two', 'f() == two'],
  ]),
  unstopped: pytestTask([...OTHERS, ...TARGET], { targets_first: false, stop_early: false }),
  listed: pytestTask([['unlisted', 'f() < 3 and not f.__doc__'], ...OTHERS, ...SLOW, ...TARGET], {
    fail_to_pass: ['t.py::test_two'],
    pass_to_pass: OTHERS.map(([name]) => `t.py::test_${name}`),
  }),
});

function submit(name, task, source) {
  const { file, bug } = ROWS[name];
  return server.submit(task, rewrite(file, bug, source));
}

const negative = (name) => ROWS[name].fix.replace('2', '-1');

describe.each(Object.keys(SUITES))('%s', (name) => {
  test('runs the targets alone, and then everything', async () => {
    const wrong = await submit(name, name, negative(name));
    expect(wrong).toMatchObject({ reward: 0, evidence: { tests: { stage: 'targets', missed_count: 1 } } });
    expect(fs.readFileSync(`${wrong.episode}/tests.log`, 'utf8')).not.toMatch(/not ok.*positive/);
    expect(await submit(name, name, ROWS[name].fix)).toMatchObject({ reward: 1 });
  });

  test.runIf(stopping.includes(name))('ends a run at its first failure, and names only that', async () => {
    const { reward, evidence } = await submit(name, `${name}.whole`, negative(name));
    expect([reward, evidence.tests.missed]).toEqual([0, [expect.stringContaining('positive10')]]);
  });
});

test.each([
  ['slow', 'targets'],
  ['quick', undefined],
  ['dependent', undefined],
  ['listed', undefined],
])('left to pack, the %s task fails a wrong patch at the stage %s', async (task, stage) => {
  const { evidence } = await submit('pytest', task, pytest.fix.replace('2', '0'));
  expect([evidence.tests.code, evidence.tests.stage]).toEqual(['tests_missed', stage]);
});

test.each([
  ['npx', '$ sh -c'],
  ['npm', '$ sh -c'],
  ['pretest', '$ npm test'],
])('the targets of the %s task are run as `%s`, and a fix as the task says', async (task, line) => {
  const logOf = ({ episode }) => fs.readFileSync(`${episode}/tests.log`, 'utf8');
  const [wrong, right] = [
    await submit('tape', task, negative('tape')),
    await submit('tape', task, ROWS.tape.fix),
  ];
  expect([wrong.reward, wrong.evidence.tests.stage, right.reward]).toEqual([0, 'targets', 1]);
  expect(logOf(wrong).slice(0, line.length)).toBe(line);
  expect(logOf(right)).toMatch(/^\$ np[mx] /);
});

test('stop_early: false lists every missed test', async () => {
  expect((await submit('pytest', 'unstopped', negative('pytest'))).evidence.tests.missed_count).toBe(21);
});

test('a run that stopped at a failure which does not count is made again', async () => {
  const documented = pytest.fix.replace('return', '"Two."\n    return');
  expect(await submit('pytest', 'listed', documented)).toMatchObject({ reward: 1 });
});

test('a candidate that says its run was stopped is still held to every test', async () => {
  const claim = "open('/run/trvs/out/guard.log', 'a').write('stopped run\\n')\n";
  const leave = "import pytest\ndef f():\n    pytest.exit('done', 0)\n";
  expect(await submit('pytest', 'pytest.whole', claim + leave)).toMatchObject({ reward: 0 });
});
