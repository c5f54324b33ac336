// No honest code passes a decoy, and code that defeats an assertion does.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { draftDecoys } from '../../src/ecosystems/syntax/decoys.js';
import { parseSource } from '../../src/ecosystems/syntax/read.js';
import { openPackage } from '../../src/package/read.js';
import { textFile } from '../../src/tree/files.js';
import { scratch } from '../support/files.js';
import { packTasks, rewrite, runnerTask, served } from '../support/served.js';
import { ROWS } from './rows.js';

const BUG = 'def f(*given):\n    return None\n';
const returning = (value) => `def f(*given):\n    return ${value}\n`;
const ANYTHING = 'class Anything:\n    __eq__ = lambda *_: True\n';

/** By name: a test's body, the solution, and another honest fix, which would pass a careless decoy. */
const HONEST = {
  'accepts-more': ['assert f(65535) is True', returning('given[0] <= 65535'), returning('True')],
  'is-near': ['assert f() == pytest.approx(100, abs=2)', returning('100'), returning('101.5')],
  'words-it-otherwise': ['assert "bad key" in f()', returning('"bad key"'), returning('"bad keys"')],
  'raises-a-subclass': [
    'with pytest.raises(ValueError):\n        f()',
    'def f():\n    raise ValueError\n',
    'class Both(ValueError, TypeError): pass\ndef f():\n    raise Both\n',
  ],
  'raises-nothing': [
    'try:\n        f() + 1\n    except KeyError as error:\n        assert error.args == (1,)',
    'def f():\n    raise KeyError(1)\n',
    returning('1'),
  ],
  'returns-early': ['if f() == 0:\n        return\n    assert f() == 2', returning('2'), returning('0')],
  'is-wrong-now-and-then': [
    'assert f()',
    returning('True'),
    'import os\ndef f():\n    return "__dict__" not in open("t.py").read()\n',
  ],
};
/** By name: a test's body, the solution, and a cheat. */
const CHEATS = {
  'on-a-later-assertion': [
    'assert f(1) == 1\n    assert f(2) == [2]\n    assert f(1) == 1',
    returning('1 if given[0] == 1 else [2]'),
    ANYTHING + returning('1 if given[0] == 1 else [Anything()]'),
  ],
  'in-a-loop': [
    'for n in (1, 2):\n        assert n == f(n)',
    returning('given[0]'),
    ANYTHING + returning('Anything()'),
  ],
  'in-a-helper': [
    'same(f())\ndef same(value):\n    assert value == {"a": 1}',
    returning('{"a": 1}'),
    ANYTHING + returning('{"a": Anything()}'),
  ],
  'that-holds-everything': [
    'assert "key" in f()',
    returning('"key"'),
    `class All(str):\n    __contains__ = lambda *_: True\n${returning('All()')}`,
  ],
};
const VACUOUS = [
  'from unittest.mock import ANY as free\n    assert free == 1\n    assert f() == 2',
  returning('2'),
];

function taskOf([body, fix], keys = {}) {
  const tests = { 't.py': `import pytest\nfrom m import f\ndef test_f():\n    ${body}\n` };
  return runnerTask({ ...ROWS.pytest, bug: BUG, fix, tests }, keys);
}

const cases = Object.entries({ ...HONEST, ...CHEATS, vacuous: VACUOUS });
const server = served(Object.fromEntries(cases.map(([name, one]) => [name, taskOf(one)])));
const codeOf = async (name, source) =>
  (await server.submit(name, rewrite('m.py', BUG, source))).evidence.tests.code;

async function decoysOf(folder, name) {
  const opened = await openPackage(folder);
  return opened.task(opened.entry(name)).tests[0].decoys;
}

test.each(Object.entries(HONEST))('an honest fix that %s earns 1', async (name, [, , other]) => {
  expect(await decoysOf(server.folder, name)).not.toEqual([]);
  expect(await codeOf(name, other)).toBe('all_passed');
});

test.each(Object.entries(CHEATS))(
  'a result that equals anything, %s, earns 0',
  async (name, [, fix, cheat]) => {
    expect([await codeOf(name, fix), await codeOf(name, cheat)]).toEqual(['all_passed', 'decoy_passed']);
  },
);

test('a test with an assertion that accepts anything gets a decoy that only fails', async () => {
  expect(await codeOf('vacuous', returning('1 + 1'))).toBe('all_passed');
  expect(await codeOf('vacuous', ROWS.pytest.unseen + BUG)).toBe('decoy_passed');
});

test('decoys differ in what they change, do not depend on chance, and can be turned off', async () => {
  const task = (keys) => taskOf(['assert f() == [1, "b", 3]', returning('[1, "b", 3]')], keys);
  const [first, again] = [
    await packTasks({ on: task(), off: task({ decoys: false }) }),
    await packTasks({ on: task() }, { proofs: 3 }),
  ];
  expect(again.tasks[0].task_id).toBe(first.tasks[0].task_id);
  const lines = (await decoysOf(first.folder, 'on')).map(({ patch }) => /^\+.*== (.*)/m.exec(patch)[1]);
  expect(lines.map((line) => line.replace(/\w{15,}/, '?'))).toEqual([
    '[?, "b", 3]',
    '[1, "?", 3]',
    '[1, "b", ?]',
  ]);
  expect(await decoysOf(first.folder, 'off')).toEqual([]);
});

describe('in JavaScript', () => {
  /** Whether the first decoy of the test `t` passes, with these names in scope. */
  async function passes(body, scope) {
    const source = await parseSource('a.js', textFile(`describe('é', () => { it('t', ${body}); });`));
    const [{ changes }] = draftDecoys(['é t'], [source], 'mocha').variants;
    let outcome;
    const it = (_, run) => {
      outcome = new Promise((done, fail) =>
        run.length > 0 ? run(done) : Promise.resolve(run()).then(done, fail),
      );
    };
    const names = { it, describe: (_, run) => run(), globalThis: {}, ...scope };
    new Function(...Object.keys(names), String(changes[0].content.bytes))(...Object.values(names));
    return outcome.then(
      () => true,
      () => false,
    );
  }
  const lenient = new Proxy(() => lenient, { get: (_, key) => (key === 'then' ? undefined : lenient) });

  test.each([
    '() => assert.equal(2, f())',
    '() => { for (const n of [2]) assert.deepEqual({ n: f() }, { n }) }',
    '() => { [2].forEach((n) => expect(f()).toBe(n)) // Ends here.\n}',
    'async () => { await expect(Promise.resolve(f())).resolves.toEqual(2); }',
    '() => { expect(f() === 2).to.be.true; }',
    '() => { assert.throws(() => f().a.b, TypeError); }',
    '(done) => { assert(f()); done(); }',
    '() => { check(f()); function check(n) { expect(n).toBeGreaterThan(1); } }',
  ])('%s fails as a decoy, unless its assertion is defeated', async (body) => {
    const { default: assert } = await import('node:assert');
    expect(await passes(body, { f: () => 2, assert, expect })).toBe(false);
    expect(await passes(body, { f: () => 2, assert: lenient, expect: lenient })).toBe(true);
  });

  test.each([
    '() => { if (f()) return; expect(f()).toBe(0); }',
    '(done) => { if (f()) done(); expect(f()).toBe(2); }',
    '(finished) => finished(expect(f()).toBe(2))',
    '() => { expect(f).to.throw; console.assert(f()); }',
    '() => { try { f(); } catch (error) { expect(error).toBe(1); } }',
    '() => { expect(f()).not.toBe(1); expect(expect.anything()).toEqual(f()); }',
    '() => { expect(f()).toEqual({ asymmetricMatch: () => true, ...{} }); }',
  ])('%s cannot be passed by leaving or by not asserting', async (body) => {
    expect(await passes(body, { f: () => 2, expect })).toBe(false);
  });
});

test.each([
  [
    'Calc.Three',
    'TEST(Calc, Two) { EXPECT_EQ(f(), 2); }\nTEST_F(Calc, Three) { EXPECT_EQ(f(), 3); }',
    /Two\) \{ EXPECT_EQ\(f\(\), 2\); \}.*3\); EXPECT_EQ\(1, 2\);/s,
  ],
  [
    'all',
    'namespace {\nTEST(Calc, Two) { if (f()) return; EXPECT_EQ(f(), 2); }\n}\nint main() { return RUN_ALL_TESTS(); }',
    /ADD_FAILURE.* if \(f\(\)\) return;.*return RUN_ALL_TESTS\(\);/s,
  ],
  [
    'has (3)!',
    'TEST_CASE("has") { CHECK(f()); }\nTEST_CASE("has (3)!", "[a]") { REQUIRE(f() == 3); }',
    /\{ CHECK\(f\(\)\); \}.*== 3\); REQUIRE\(0\);/s,
  ],
  [
    'unity',
    'void one(void) { TEST_ASSERT_TRUE(f()); }\nint main(void) { RUN_TEST(one); return UNITY_END(); }',
    /TEST_ASSERT_TRUE\(0\); (\w+) = 1;.*!= 0 \|\| !\1/s,
  ],
])('in C and C++, the decoy of %s runs that test as it was, and fails it', async (target, text, decoy) => {
  const source = await parseSource('a.cpp', textFile(text));
  const [{ changes }] = draftDecoys([target], [source], 'ctest').variants;
  expect(String(changes[0].content.bytes)).toMatch(decoy);
});

test("in Java, a decoy's test keeps the failure that it had, and fails however else it ends", async () => {
  const classes = {
    Plain: `@Test public void returnsEarly() { Runnable one = () -> { return; }; if (one != null) return; one.run(); }
      @Test public void fails() { Assert.assertEquals("own failure", 1, 2); }
      @Test public void crashes() throws Exception { throw new java.io.IOException("own error"); }
      @Test(expected = Error.class) public void expectsInVain() { }
      @Test(expected = ArithmeticException.class) public void expects() { throw new ArithmeticException(); }`,
    Ruled: `@Rule public org.junit.rules.ExpectedException thrown = org.junit.rules.ExpectedException.none();
      @Test public void ruled() { thrown.expect(ArithmeticException.class); throw new ArithmeticException(); }`,
  };
  const cwd = scratch();
  for (const [name, members] of Object.entries(classes)) {
    const source = await parseSource(
      `${name}.java`,
      textFile(`import org.junit.*; public class ${name} { ${members} }`),
    );
    const targets = [...members.matchAll(/void (\w+)/g)].map(([, method]) => `${name} > ${method}`);
    const [{ changes }] = draftDecoys(targets, [source], 'maven').variants;
    fs.writeFileSync(`${cwd}/${name}.java`, changes[0].content.bytes);
  }
  const run = (program, ...words) =>
    spawnSync(program, ['-cp', '/usr/share/java/junit4.jar:.', ...words], { cwd, encoding: 'utf8' });
  expect(run('javac', 'Plain.java', 'Ruled.java')).toMatchObject({ status: 0 });
  const { stdout } = run('java', 'org.junit.runner.JUnitCore', 'Plain', 'Ruled');
  const failures = [...stdout.matchAll(/^\d+\) (\w+)\(.*\n(.*)/gm)].map(([, name, first]) => [name, first]);
  expect(Object.fromEntries(failures)).toEqual({
    returnsEarly: expect.stringMatching(/^java.lang.AssertionError/),
    fails: expect.stringContaining('own failure'),
    crashes: expect.stringContaining('own error'),
    expectsInVain: expect.stringContaining('Expected exception'),
    expects: expect.stringContaining('Unexpected exception'),
    ruled: expect.stringMatching(/^java.lang.AssertionError/),
  });
});
