import { expect, test } from 'vitest';
import { pack } from '../../src/authoring/pack.js';
import { scratch } from '../support/files.js';
import { rewrite, served, writeTasks } from '../support/served.js';

const source = (f, g = 1) => `def f():\n    return ${f}\ndef g():\n    return ${g}\n`;
const TESTS = `import m, pytest, unittest
def test_f():
    assert m.f() > 1
def test_pinned():
    assert m.f() == 2
def test_optional():
    pytest.importorskip("absent")
def test_known():
    assert m.g() == 1
    pytest.xfail("known")
def test_now_known():
    assert m.f() > 1
    pytest.xfail("known")
class T(unittest.TestCase):
    def test_described(self):
        "It has a docstring."
`;

const listing = (fail_to_pass, pass_to_pass = []) => ({
  files: { 'm.py': source(1), 't.py': TESTS },
  solution: rewrite('m.py', source(1), source(2)),
  tests: [{ run: ['/usr/bin/python3', '-m', 'pytest', 't.py', '--junitxml={report}'], report: 'junit' }],
  decoys: false,
  fail_to_pass,
  pass_to_pass,
});

const server = served({
  listed: listing(
    ['t.py::test_f', 't.py::test_now_known'],
    ['t.py::test_known', 'It has a docstring.', '[100%]'],
  ),
});
const submit = (text) => server.submit('listed', rewrite('m.py', source(1), text));

test('only listed tests count', async () => {
  expect(server.tasks[0]).toMatchObject({ expected: 2, targets: 1 });
  expect(await submit(source(3))).toMatchObject({ reward: 1 });
  expect(await submit(source(0))).toMatchObject({ reward: 0 });
});

test('an expected failure is a pass only where the solution has one', async () => {
  expect(await submit(source(2, 0))).toMatchObject({
    reward: 0,
    evidence: { tests: { missed: ['t > test_known'] } },
  });
  expect(await submit(source('__import__("pytest").xfail()'))).toMatchObject({ reward: 0 });
});

test('a target has to go from failing to passing, and a test that is not there is named', async () => {
  const tasks = {
    skipped: listing(['test_f', 'test_optional']),
    passing: listing(['test_f', 'test_described']),
    absent: listing(['test_f'], ['test_absent', 'test_optional']),
  };
  const { skipped, warnings } = await pack(writeTasks(tasks), `${scratch()}/pkg`, {
    proofs: 2,
    skipBroken: true,
  });
  expect(Object.fromEntries(skipped.map(({ name, reason }) => [name, reason]))).toEqual({
    skipped: expect.stringMatching(/are skipped .*: test_optional\./),
    passing: expect.stringMatching(/without a fix: test_described\./),
  });
  expect(warnings).toEqual([
    { name: 'absent', warning: expect.stringMatching(/do not count: test_absent\.$/) },
  ]);
});
