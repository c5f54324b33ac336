import { expect, test } from 'vitest';
import { applyPatch } from '../../../src/tree/patch/apply.js';
import { apply, link, treeOf } from './support.js';

const FILES = {
  f: 'a\nb\nc\nd\n',
  twice: 'top\nx\ny\nmid\nx\ny\nend\n',
  apart: 'x\n1\n2\n3\nx\n4\n',
  'notes.md': 'a\n\nb\n```\nc\n',
  'dir/one': '1\n',
  'dir/two': '2\n',
  'dir/up': link('..'),
  'to-dir': link('dir'),
  system: link('/usr'),
};
const edit = (hunks, name = 'f') => `--- a/${name}\n+++ b/${name}\n${hunks}`;
const create = (name, hunk = '@@ -0,0 +1 @@\n+new\n') => `--- /dev/null\n+++ ${name}\n${hunk}`;
const remove = (name, line) => `--- a/${name}\n+++ /dev/null\n@@ -1 +0,0 @@\n-${line}\n`;
const git = (name, fields) => `diff --git a/${name} b/${name}\n${fields}`;
const symlink = (name, target) =>
  git(
    name,
    `new file mode 120000\n${create(`b/${name}`, `@@ -0,0 +1 @@\n+${target}\n\\ No newline at end of file\n`)}`,
  );
const rename = (from, to) => `diff --git a/${from} b/${to}\nrename from ${from}\nrename to ${to}\n`;
const GOOD = edit('@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n');

test.each([
  ['an empty patch', '', 'no_diff'],
  ['prose', 'Change f:\n\n- remove b\n+ add B\n--- \n', 'no_diff'],
  ['UTF-16', Buffer.from(`\ufeff${GOOD}`, 'utf16le'), 'no_diff'],
  ['a change to the same line', edit('@@\n-b\n+b\n'), 'no_change'],
  ['a change and its undoing', GOOD + edit('@@\n-B\n+b\n'), 'no_change'],
  ['only a binary stub', git('f', 'Binary files a/f and b/f differ\n'), 'no_change'],

  ['an applied hunk', edit('@@ -1,3 +1,3 @@\n a\n-old\n+b\n c\n'), 'already_applied'],
  ['an applied addition at the end', edit('@@ -2,2 +2,3 @@\n b\n c\n+d\n'), 'already_applied'],
  ['an applied addition at the top', edit('@@ -1,2 +1,3 @@\n+a\n b\n c\n'), 'already_applied'],
  ['an applied addition with no numbers', edit('@@\n b\n+c\n'), 'already_applied'],
  ['an applied -U0 insertion', edit('@@ -1,0 +2 @@\n+b\n'), 'already_applied'],
  ['an applied -U0 change whose old line is elsewhere too', edit('@@ -2 +2 @@\n-d\n+b\n'), 'already_applied'],
  ['an applied removal of trailing space', edit('@@\n-a \n+a\n@@\n-d\n+D\n'), 'already_applied'],
  ['one patch twice over', GOOD + GOOD, 'already_applied'],

  ['a second file that does not match', GOOD + edit('@@ -1 +1 @@\n-9\n+8\n', 'dir/one'), 'context_mismatch'],
  ['context with other indentation', edit('@@ -1,3 +1,3 @@\n   a\n-b\n+B\n c\n'), 'context_mismatch'],
  [
    'two rival diffs',
    `\`\`\`\n${GOOD}\`\`\`\nor\n\`\`\`\n${GOOD.replace('+B', '+BB')}\`\`\`\n`,
    'context_mismatch',
  ],
  ['an ellipsis inside a hunk', edit('@@ -1 +1 @@\n-a\n+A\n...\n-d\n+D\n'), 'context_mismatch'],
  ['changes after a remark', `${GOOD}\nAlso add:\n+e\n`, 'context_mismatch'],
  ['an added line without its plus', create('b/new', '@@ -0,0 +1 @@\n+a\nb\n+c\n'), 'context_mismatch'],
  ['a deletion that leaves content', remove('f', 'a'), 'context_mismatch'],
  [
    'deleting as empty what is not',
    git('f', 'deleted file mode 100644\nindex e69de29..0000000\n'),
    'context_mismatch',
  ],
  [
    'a file turned into a symlink by its mode',
    git('f', 'old mode 100644\nnew mode 120000\n'),
    'context_mismatch',
  ],

  ['context that fits twice', edit('@@\n x\n-y\n+Y\n', 'twice'), 'ambiguous'],
  ['the same with line 1 for a number', edit('@@ -1,2 +1,2 @@\n x\n-y\n+Y\n', 'twice'), 'ambiguous'],
  ['a number about halfway between', edit('@@ -3,3 +3,3 @@\n-x\n+X\n', 'apart'), 'ambiguous'],
  ['an addition with no place', edit('@@\n+e\n'), 'ambiguous'],
  ['an addition whose numbers disagree', edit('@@ -2,0 +2 @@\n+e\n'), 'ambiguous'],
  ['two hunks for one line', edit('@@\n-b\n+1\n@@\n-b\n+2\n'), 'ambiguous'],
  ['two additions at one place', edit('@@\n b\n+1\n@@\n+2\n c\n'), 'ambiguous'],
  ['a last line that may have lost its plus', create('b/new', '@@ -0,0 +1,2 @@\n+a\nb\n'), 'ambiguous'],
  ['an addition or a list item', edit('@@ -1 +1 @@\n-a\n+A\n\n+ more\n', 'notes.md'), 'ambiguous'],
  ['lines after the end of the file', edit('@@\n-d\n+D\n\\ No newline at end of file\n+e\n'), 'ambiguous'],

  ['labels for another file than the header', git('new', `new file mode 100644\n${GOOD}`), 'ambiguous'],

  ['a hunk with no file', '@@ -1 +1 @@\n-a\n+A\n', 'malformed'],
  ['a hunk after text that names another file', `${GOOD}\nIn other.py:\n@@\n-d\n+D\n`, 'malformed'],
  ['a fence that cuts a hunk', edit('@@\n-b\n+B\n```\n-c\n+C\n', 'notes.md'), 'malformed'],
  [
    'a patch that stops after a header',
    GOOD + git('twice', `index 1234567..89abcde\n${edit('', 'twice')}`),
    'malformed',
  ],
  [
    'damaged binary data',
    git('new', 'new file mode 100644\nGIT binary patch\nliteral 4\nAabcde\n\n'),
    'malformed',
  ],
  [
    'a submodule',
    git('sub', `new file mode 160000\n${create('b/sub', '@@ -0,0 +1 @@\n+Subproject commit 1234\n')}`),
    'unsupported',
  ],
  ['a combined diff', `${GOOD}diff --cc twice\n`, 'unsupported'],
  ['another patch format', '*** Begin Patch\n*** Update File: f\n@@\n-a\n+A\n*** End Patch\n', 'unsupported'],

  ['a file that is not there', edit('@@ -1 +1 @@\n-a\n+A\n', 'missing'), 'file_missing'],
  ['an edit through a symlink', edit('@@ -1 +1 @@\n-1\n+2\n', 'to-dir/one'), 'file_missing'],
  ['creating over a file', create('b/f'), 'file_exists'],
  ['renaming over a file', rename('f', 'twice'), 'file_exists'],
  ['a path under a file', create('b/f/new'), 'path_conflict'],
  ['a path under a new file', create('b/new/under') + create('b/new'), 'path_conflict'],
  ['a file where a folder remains', remove('dir/one', '1') + create('b/dir'), 'path_conflict'],

  ...[
    'b/../out',
    '../out',
    '/etc/out',
    'b/dir/../../out',
    'b/.git/hooks/x',
    '.git/config',
    'b/.GIT/x',
    'b/dir/',
    '"b/nul\\000"',
    '"b/\\377"',
    `b/${'x'.repeat(5000)}`,
    `b/${'x/'.repeat(9000)}x`,
  ].map((name) => [`the path ${name.slice(0, 20)}`, create(name), 'unsafe_path']),
  ['an edit above the workspace', '--- ../f\n+++ ../f\n@@\n-a\n+A\n', 'unsafe_path'],
  ['a rename out of the workspace', rename('f', '../f'), 'unsafe_path'],
  ['a new file through a symlink', create('b/to-dir/new'), 'unsafe_path'],
  ['a new file through a new symlink', create('b/l/new') + symlink('l', 'dir'), 'unsafe_path'],
  ['an absolute symlink', symlink('l', '/etc/passwd'), 'unsafe_symlink'],
  ['a symlink that climbs out', symlink('dir/l', '../../x'), 'unsafe_symlink'],
  ['a symlink that climbs out through another', symlink('l', 'dir/up/../x'), 'unsafe_symlink'],
  ['the same through a new one', symlink('l', 'z/../x') + symlink('z', '.'), 'unsafe_symlink'],
  ['a symlink into one that is outside', symlink('l', 'system/bin'), 'unsafe_symlink'],
  ['a symlink moved to where it climbs out', rename('dir/up', 'up'), 'unsafe_symlink'],
  ['a symlink with no target', git('l', 'new file mode 120000\n'), 'unsafe_symlink'],
])('refuses %s', (_, patch, code) => {
  expect(apply(patch, FILES)).toEqual({
    applied: false,
    code,
    message: expect.stringMatching(/^.{10,600}\.$/),
  });
});

test('a refusal names the file, the hunk and the line that differs', () => {
  const patch = edit('@@\n-a\n+A\n@@ -40,3 +40,3 @@\n b\n-see\n+C\n d\n');
  expect(apply(patch, FILES).message).toBe(
    'Hunk 2 of "f" does not match the file: the hunk has "see", but line 3 is "c".',
  );
});

test('a patch saved in a form that cannot be read is told so', () => {
  expect(apply(Buffer.from(GOOD, 'utf16le'), FILES).message).toContain('UTF-16');
  expect(apply(GOOD.replaceAll('\n', '\r'), FILES).message).toContain('CR alone');
});

test('symlinks that stay inside are made, and so is a loop', () => {
  const patch = symlink('dir/l', '../to-dir/up/f') + symlink('loop', 'loop');
  expect(apply(patch, FILES).changes.map(({ path }) => path)).toEqual(['dir/l', 'loop']);
});

test('a tree that cannot be read is not blamed on the patch', () => {
  const read = () => {
    throw new Error('disk fault');
  };
  expect(() => applyPatch(Buffer.from(GOOD), { ...treeOf(FILES), read })).toThrow('disk fault');
});
