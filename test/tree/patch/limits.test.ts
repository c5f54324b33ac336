import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { pathProblem } from '../../../src/tree/files.js';
import { applyPatch } from '../../../src/tree/patch/apply.js';
import { encodeLines } from '../../../src/tree/patch/base85.js';
import { writePatch } from '../../../src/tree/patch/write.js';
import { changedTree, randomOf, randomTree, seeds } from './random-trees.js';
import { apply, changesBetween, treeOf } from './support.js';

const MIB = 1024 * 1024;
const HEAD = '--- a/f\n+++ b/f\n';
const repeat = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join('');
const binary = (method, size, data) =>
  `diff --git a/f b/f\nGIT binary patch\n${method} ${size}\n${encodeLines(deflateSync(data))}\n`;
// Old size 65,536, new size 2^28, then orders that each copy the whole file.
const hugeDelta = Buffer.from([0x80, 0x80, 0x04, 0x80, 0x80, 0x80, 0x80, 0x01, ...Array(4096).fill(0x80)]);

test.each([
  ['8 MiB', () => ['x'.repeat(8 * MIB + 1), {}]],
  ['1,000,000 lines', () => ['\n'.repeat(2 * MIB), {}]],
  ['10,000 file sections', () => [repeat(10_001, (index) => `--- /dev/null\n+++ b/f${index}\n`), {}]],
  ['100,000 hunks', () => [HEAD + '@@\n+a\n'.repeat(100_001), { f: '' }]],
  ['produces more than 64 MiB', () => [binary('literal', 2 ** 40, Buffer.alloc(9)), { f: '' }]],
  [
    'produces more than 64 MiB',
    () => [binary('delta', hugeDelta.length, hugeDelta), { f: Buffer.alloc(65_536) }],
  ],
  [
    'produces more than 64 MiB',
    () => [
      repeat(99, (index) => `diff --git a/f b/${index}\ncopy from f\ncopy to ${index}\n`),
      { f: Buffer.alloc(MIB) },
    ],
  ],
  ['4,000,000 lines', () => [`${HEAD}@@\n-x\n`, { f: '\n'.repeat(5 * MIB) }]],
  [
    'steps',
    () => [
      `${HEAD}@@\n${' a\n'.repeat(2000)}-b\n`,
      { f: `${'a\n'.repeat(1000)}${'b\n'.repeat(1000)}`.repeat(200) },
    ],
  ],
])('past a limit, the refusal names it: %s', (limit, make) => {
  expect(apply(...make())).toEqual({
    applied: false,
    code: 'too_large',
    message: expect.stringContaining(limit),
  });
});

test('data that inflates past its stated size is damaged', () => {
  expect(apply(binary('literal', 10, Buffer.alloc(8 * MIB)), { f: '' }).code).toBe('malformed');
});

test('many misnumbered hunks in a large repetitive file stay within the limits', () => {
  const hunks = repeat(
    10_000,
    (index) => `@@ -${10 * index + 3},3 +${10 * index + 3},3 @@\n a\n-b\n+c\n a\n`,
  );
  const { changes } = apply(HEAD + hunks, { f: 'a\nb\na\na\na\n'.repeat(20_000) });
  expect(changes[0].content.bytes.toString() === 'a\nc\na\na\na\na\nb\na\na\na\n'.repeat(10_000)).toBe(true);
});

test('a mismatch in a file at the limit is named, and is not too much work', () => {
  expect(apply(`${HEAD}@@\n-x\n`, { f: 'a\r\n'.repeat(3_900_000) }).code).toBe('context_mismatch');
});

test('lines with one hash are still told apart', () => {
  // These two words collide under FNV-1a.
  expect(apply(`${HEAD}@@\n-costarring\n`, { f: 'liquid\n' }).code).toBe('context_mismatch');
});

test('a patch asks the tree only about its own paths', () => {
  const asked = new Set();
  const tree = treeOf({ 'src/f': 'a\n', other: 'b\n' });
  const watch = (call) => (path) => asked.add(path) && call(path);
  const watched = Object.fromEntries(Object.entries(tree).map(([name, call]) => [name, watch(call)]));
  expect(applyPatch(Buffer.from('--- a/src/f\n+++ b/src/f\n@@\n-a\n+b\n'), watched).applied).toBe(true);
  expect([...asked].sort()).toEqual(['src', 'src/f']);
});

const FRAGMENTS = [
  '\n',
  '\r\n',
  '@@\n',
  '@@ -0,0 +0,0 @@\n',
  '@@ -99999999999999,1 +1,0 @@\n',
  '```\n',
  '\\ No newline at end of file\n',
  '--- /dev/null\n',
  '+++ /dev/null\n',
  '+++ "b/\\377\n',
  'rename from x\n',
  'copy to ../y\n',
  'new file mode 120000\n',
  'GIT binary patch\n',
  'delta 5\n',
  '-- \n',
  '</think>\n',
  '<patch>\n',
  '+\n',
  '-\n',
  '- item\n',
  '+ item\n',
  ' \n',
  '\xff\x00\x1b\n',
  'diff --git \n',
];

function mutated(random, patch) {
  const lines = patch.split(/(?<=\n)/);
  for (let count = 1 + random.below(4); count > 0; count--) {
    const at = random.below(lines.length + 1);
    const line = lines[at] ?? '';
    const cut = random.below(line.length + 1);
    const options = [
      [],
      [line, line],
      [line.slice(0, cut)],
      [line.slice(cut)],
      [random.pick(FRAGMENTS), line],
      [random.pick(lines) ?? ''],
    ];
    lines.splice(at, 1, ...random.pick(options));
  }
  return Buffer.from(lines.join(''), 'latin1');
}

test.each(seeds(10))(
  'a mangled patch gets an outcome that is safe to store and to write (seed %i)',
  (seed) => {
    const random = randomOf(seed);
    const kinds = new Set();
    for (let round = 0; round < 40; round++) {
      const before = randomTree(random, 4);
      const tree = treeOf(before);
      const clean = Buffer.from(
        writePatch(changesBetween(before, changedTree(random, before)), tree),
      ).toString('latin1');
      for (const patch of random.list(25, () => mutated(random, clean))) {
        const { applied, code, message, changes } = applyPatch(patch, tree);
        kinds.add(code);
        if (applied) expect(changes.filter(({ path }) => pathProblem(path))).toEqual([]);
        else expect(message.isWellFormed() && /^\P{Cc}{10,4000}$/u.test(message), message).toBe(true);
      }
    }
    expect(kinds.size).toBeGreaterThan(5);
  },
);
