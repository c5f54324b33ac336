import { expect, test } from 'vitest';
import { reviewObjective } from '../../../src/authoring/importing/objective-review.js';
import { pack } from '../../../src/authoring/pack.js';
import { textFile } from '../../../src/tree/files.js';
import { scratch } from '../../support/files.js';
import { treeOf } from '../../support/trees.js';
import { add, commit, fixedRepository, repository, UNWATCHED } from './support.js';

const BEFORE = {
  'm.py': 'def f(n):\n    return n\n',
  'm.js': 'exports.f = (n) => n;\n',
  'old.py': 'def known(): pass\n',
};

function review(objective, [path, fixed], tests) {
  return reviewObjective({
    objective,
    base: { tree: treeOf(BEFORE) },
    solution: [{ path, content: textFile(fixed) }],
    tests: [{ path: `tests/${path}`, content: textFile(tests) }],
  });
}

test.each([
  [
    ['m.py', 'def f(n):\n    return n\ndef half(n, up=False):\n    pass\n'],
    'm.half(1)',
    '`half(n, up=False)` in m.py',
  ],
  [['m.py', 'def f(n, strict=False):\n    return n\n'], 'f(1, strict=True)', '`strict` in m.py'],
  [['m.js', 'exports.f = (n) => n;\nexports.half = (n, up) => n;\n'], 'm.half(1)', '`half(n, up)` in m.js'],
  [
    ['m.js', 'exports.f = (n, options) => options.strict && n;\n'],
    'f(1, { strict: true })',
    '`strict` in m.js',
  ],
])('the new names that the tests use are offered: %j', async (fixed, tests, line) => {
  expect(await review('Mend it.', fixed, tests)).toEqual({
    newInterface: `\n\nThe tests use these new names:\n\n- ${line}`,
    warnings: [],
  });
  expect((await review('Add half and strict.', fixed, tests)).newInterface).toBe('');
});

test.each([
  ['Mend f.', 'def _half(n):\n    pass\n', 'm._half(1)', 'new private name: `_half`'],
  [
    'Mend f.',
    'def f(n):\n    raise E(f"{n} is too big for f")\n',
    'assert "too big" in e',
    'lacks: `too big`',
  ],
  [
    'Make f return max(0, min(9, n)).',
    'def f(n):\n    return max(0, min(9, n))\n',
    '',
    'away: `return max(0, min(9, n))`',
  ],
  ['Use `fsum` in f.', 'def f(n):\n    return fsum(n)\n', '', 'away: `fsum`'],
])('%s is flagged for %j', async (objective, fixed, tests, warning) => {
  expect(await review(objective, ['m.py', fixed], tests)).toEqual({
    newInterface: '',
    warnings: [expect.stringContaining(warning)],
  });
});

test('a message that the objective has, a local name and an old one are not flagged', async () => {
  const fixed = 'def known(): pass\ndef f(n):\n    size = n\n    raise E("too big")\n';
  const found = await review(
    '`f(n)` should say that n is too big.',
    ['m.py', fixed],
    'size = known(); assert "too big" in e',
  );
  expect(found).toEqual({ newInterface: '', warnings: [] });
});

test('add writes the new names down, hides what the runner loads, and pack takes its proof', async () => {
  const repo = repository({ 'm.js': '', 'first.js': 'globalThis.two = 0;\n' });
  commit(repo, {
    'm.js': 'exports.half = (n) => n / 2;\n',
    'first.js': 'globalThis.two = 2;\n',
    'a.test.js': "require('node:test')('t', () => require('assert').equal(require('./m').half(4), two));\n",
  });
  const command = ['node', '-r', './first', '--test'];
  const { entry, hidden, warnings, folder } = await add(repo, { command });
  expect([hidden, warnings]).toEqual([['a.test.js', 'first.js'], []]);
  expect(entry.objective).toMatch(/names:\n\n- `half\(n\)` in m.js$/);
  expect(await pack(folder, `${scratch()}/pkg`, { proofs: 2 })).toMatchObject({
    proofs_reused: 1,
    warnings: [],
  });
  expect((await add(repo, { command, interface: false })).entry.objective).toBe('Make the answer right');
});

test('pack names a command that nothing watches', async () => {
  const { warnings } = await pack((await add(fixedRepository())).folder, `${scratch()}/pkg`, { proofs: 2 });
  expect(warnings).toEqual([{ name: 'fix', warning: UNWATCHED }]);
});
