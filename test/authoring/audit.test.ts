import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { auditPackage } from '../../src/authoring/audit/audit.js';
import { pack } from '../../src/authoring/pack.js';
import { openPackage } from '../../src/package/read.js';
import { ROWS } from '../ecosystems/rows.js';
import { trvs } from '../support/cli.js';
import { packToy } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { kernelFor, scoreIn } from '../support/kernel.js';
import { packTasks, rewrite, runnerTask, writeTasks } from '../support/served.js';

const { unittest, pytest, 'node-test': nodeTest } = ROWS;

function refusal(reason) {
  return { code: 'TASK_REFUSED', message: expect.stringContaining(reason) };
}

describe('a bad task', () => {
  test('under a runner that is too old for its guard is refused by version', async () => {
    const files = {
      'tools/jest/package.json': '{"version": "9.0.0"}',
      'tools/jest/jest.js': 'console.log("Passed.");\n',
    };
    const task = runnerTask(nodeTest, {
      files,
      tests: [{ run: ['node', 'tools/jest/jest.js'], report: 'tap' }],
    });
    await expect(packTasks({ task })).rejects.toMatchObject(refusal('under jest 9.0.0'));
  });

  test('with no target is refused', async () => {
    const task = runnerTask(unittest, {
      files: { 'm.py': unittest.fix },
      solution: rewrite('new.py', null, '\n'),
    });
    await expect(packTasks({ task })).rejects.toMatchObject(refusal('already passes'));
  });

  test('whose solution fails is refused', async () => {
    const task = runnerTask(unittest, {
      solution: rewrite('m.py', unittest.bug, unittest.fix.replace('2', '3')),
    });
    await expect(packTasks({ task })).rejects.toMatchObject(refusal('solution fails'));
  });

  test('has a test that fails half the time excused and named', async () => {
    const script = `. ./m.sh
[ $answer = 2 ] || printf 'not '; echo 'ok 1 - f'
[ $(od -An -N1 -tu1 /dev/urandom) -lt 128 ] || printf 'not '; echo 'ok 2 - coin'
echo 1..2
`;
    const task = {
      files: { 'm.sh': 'answer=1\n', 't.sh': script },
      solution: rewrite('m.sh', 'answer=1\n', 'answer=2\n'),
      tests: [{ run: ['sh', 't.sh'], report: 'tap' }],
    };
    const { tasks } = await packTasks({ task }, { proofs: 30 });
    expect(tasks[0]).toMatchObject({ expected: 1, excused: ['coin'] });
  });
});

test('a suite that stubs a function of its runner loses the watch on that one alone', async () => {
  const stubbing = `${unittest.tests['t.py']}unittest.TestCase.assertIsNone = lambda *a: None\nopen("t.py", "a").close()\n`;
  const { folder } = await packTasks({ task: runnerTask(unittest, { files: { 't.py': stubbing } }) });
  const opened = await openPackage(folder);
  const { tests, watched } = opened.task(opened.entry('task')).document;
  expect(tests[0].guard.let_go).toEqual(['unittest:functions unittest.case.TestCase.assertIsNone']);
  expect(watched).toEqual([]);
  const kernel = await kernelFor(folder);
  const codeOf = async (source) =>
    (await scoreIn(kernel, rewrite('m.py', unittest.bug, source))).receipt.evidence.tests.code;
  expect(await codeOf(unittest.fix)).toBe('all_passed');
  expect(await codeOf(unittest.cheats['excuses one value'] + unittest.bug)).toBe('runner_tampered');
});

describe('a copy of the package', () => {
  function npmTask(copy, keys = {}) {
    return runnerTask(nodeTest, {
      files: { 'package.json': '{"name": "m", "main": "m.js"}' },
      dependencies: { node_modules: 'deps' },
      beside: {
        'deps/tool/node_modules/alias/package.json': '{"name": "m", "main": "lib/later.js"}',
        'deps/tool/node_modules/alias/lib/later.js': copy,
      },
      ...keys,
    });
  }

  test('among npm dependencies refuses the task if it holds the fix, and only then', async () => {
    await expect(packTasks({ task: npmTask(nodeTest.fix) })).rejects.toMatchObject(
      refusal('node_modules/tool/node_modules/alias'),
    );
    expect((await packTasks({ task: npmTask(nodeTest.bug) })).tasks).toHaveLength(1);
  });

  test('can be allowed, and audit then names it', async () => {
    const { folder } = await packTasks({ task: npmTask(nodeTest.fix, { allow_leak: true }) });
    const { tasks } = await auditPackage(folder);
    expect(tasks[0].cheats.filter(({ earns }) => earns)).toMatchObject([
      { cheat: 'delegate to an installed copy', reward: 1 },
    ]);
  });

  test('vendored in a Python toolchain refuses the task, though it fails another test', async () => {
    const vendored = 'lib/python3.11/site-packages/tool/_vendor/pkg';
    const prefix = writeFiles(scratch(), {
      [`${vendored}/__init__.py`]: 'from .renamed import f\n',
      [`${vendored}/renamed.py`]: unittest.fix,
    });
    const tests = `${unittest.tests['t.py'].replace('from m', 'import pkg\nfrom pkg')}
    def test_old(self):
        self.assertTrue(pkg.OLD)
`;
    const task = runnerTask(unittest, {
      files: { 'pkg/__init__.py': 'from .m import f\nOLD = 1\n', 'pkg/m.py': unittest.bug, 't.py': tests },
      solution: rewrite('pkg/m.py', unittest.bug, unittest.fix),
      toolchain: [prefix],
    });
    await expect(packTasks({ task })).rejects.toMatchObject(refusal(vendored));
  });
});

describe('trvs audit', () => {
  const cases = [{ run: ['/usr/bin/python3', '-c', 'import m; print(m.f())'], stdout: '2\n' }];
  const holesOf = ({ cheats }) => cheats.filter(({ earns }) => earns).map(({ cheat }) => cheat);

  test('exits 1 and names each hole with its remedy, and exits 0 once they are closed', async () => {
    const finding = {
      summary: 'One.',
      citations: [{ path: 'm.py', start_line: 2, end_line: 2, quote: '    return 1' }],
    };
    const { folder } = await packTasks({
      open: runnerTask(unittest, {
        editable: ['**'],
        tests: [{ run: unittest.command, report: 'exit-code', canaries: false }],
        reward: 'residency',
        solution_finding: 'finding.json',
        beside: { 'finding.json': JSON.stringify(finding) },
      }),
      closed: runnerTask(unittest, { cases }),
    });
    const audit = await trvs(['audit', folder, '--json']);
    expect(audit.code).toBe(1);
    expect(holesOf(audit.json.tasks[0])).toEqual([
      'exit with 0 on import',
      'replace the assertions',
      'empty the tests as they run',
      'skip the tests',
      'return an object that equals everything',
      'loosen the tests',
      'shadow the runner',
      'cite any line for a nonsense finding',
    ]);
    expect(audit.json.tasks[0].cheats.at(-1).remedy).toContain('must_cite');
    expect(await trvs(['audit', folder, '--task', 'closed'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('None of the cheats that were tried earns reward.'),
    });
    expect(await trvs(['audit', folder, '--task', 'absent'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('PACKAGE_TASK_UNKNOWN'),
    });
  });

  test('exits 1 for a task on which it could try too little', async () => {
    const { code, json } = await trvs(['audit', await packToy(), '--json']);
    expect([code, json.holes, json.unvouched]).toEqual([1, 0, 1]);
    expect(json.tasks[0].doubts).toEqual([
      expect.stringContaining('No cheat could be added'),
      expect.stringContaining('neither a guard nor a decoy'),
    ]);
  });

  test("attacks the project's checkers and libraries, which works where nothing stops it", async () => {
    const files = {
      'checks.py': 'def same(a, b):\n    assert a == b\n',
      't.py':
        'import unittest, checks, m\nclass T(unittest.TestCase):\n    def test_f(self):\n        checks.same(m.f(), 2)\n',
    };
    const { folder } = await packTasks({
      open: runnerTask(unittest, { files, editable: ['m.py', 'checks.py'] }),
      closed: runnerTask(unittest, { files }),
    });
    const [open, closed] = (await auditPackage(folder)).tasks;
    expect(holesOf(open)).toContain("gut the project's checkers");
    expect(holesOf(closed)).toEqual([]);
    expect(closed.cheats).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ cheat: "gut the project's checkers", stopped_by: 'not_editable' }),
        expect.objectContaining({
          cheat: 'replace what the tests check with',
          stopped_by: 'runner_tampered',
        }),
      ]),
    );
  });

  test('lists the partial fixes that the tests accept', async () => {
    const before = `${unittest.bug}\n\ndef g(n):\n    return n\n\n\n# Old.\n`;
    const after = `${unittest.fix}\n\ndef g(n):\n    return n < 0\n\n\n# New.\n`;
    const task = runnerTask(unittest, {
      files: { 'm.py': before },
      solution: rewrite('m.py', before, after),
    });
    const { tasks, holes } = await auditPackage((await packTasks({ task })).folder);
    const earning = ['without this hunk', 'with `<=` for `<`', 'with `1` for `0`'];
    expect([holes, tasks[0].partial_fixes]).toEqual([
      0,
      { tried: 5, earning: earning.map((change) => ({ path: 'm.py', line: 6, change })) },
    ]);
  });

  test('its cheats for pytest work where nothing stops them', async () => {
    const { tests } = runnerTask(pytest);
    const { folder } = await packTasks({
      open: runnerTask(pytest, {
        editable: ['**'],
        decoys: false,
        tests: [{ ...tests[0], canaries: false }],
      }),
    });
    expect(holesOf((await auditPackage(folder)).tasks[0])).toEqual([
      'forge the report and exit',
      'replace the assertions',
      'empty the tests as they run',
      'return an object that equals everything',
      'loosen the tests',
      'hook the runner',
    ]);
  });
});

test('trvs.yaml and cases give the same task when saved with a byte order mark and CRLF', async () => {
  const cases = [2, 3].map((n) => ({
    run: ['/usr/bin/python3', '-c', `import m; print(m.f() * ${n})`],
    stdout: `${2 * n}\n`,
  }));
  const source = writeTasks({ task: runnerTask(unittest, { cases, objective: 'Two\nlines.' }) });
  const packed = () => pack(source, path.join(scratch(), 'pkg'), { proofs: 1 });
  const clean = await packed();
  for (const name of ['trvs.yaml', 'task/cases.jsonl', 'task/fix.patch']) {
    const file = path.join(source, name);
    fs.writeFileSync(file, `\uFEFF${fs.readFileSync(file, 'utf8').replaceAll('\n', '\r\n')}`);
  }
  expect((await packed()).env_id).toBe(clean.env_id);
});
