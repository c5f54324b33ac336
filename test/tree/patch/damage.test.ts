import { describe, expect, test } from 'vitest';
import { describeRepair } from '../../../src/tree/patch/apply.js';
import { apply, executable, link, shown, shownAfter } from './support.js';

const OLD = 'import os\n\ndef f():\n    return 1\n\ndef g():\n    return 3\n\n\nprint(f())\n';
const NEW = OLD.replace('return 1', 'return 2');
const BEFORE = { 'src/m.py': OLD };
const HEAD = '--- a/src/m.py\n+++ b/src/m.py\n';
const GIT_HEAD = `diff --git a/src/m.py b/src/m.py\nindex 1234567..89abcde 100644\n${HEAD}`;
const RANGE = '@@ -2,4 +2,4 @@\n';
const BODY = ' \n def f():\n-    return 1\n+    return 2\n \n';
const FIX = GIT_HEAD + RANGE + BODY;
const BARE = `${HEAD}@@\n-    return 1\n+    return 2\n`;
const DRAFT = FIX.replace('return 2', 'return 7');
const STUB =
  'diff --git a/m.pyc b/m.pyc\nnew file mode 100644\nindex 0000000..1234567\nBinary files /dev/null and b/m.pyc differ\n';

const fenced = (diff, fence = '```') => `${fence}diff\n${diff}${fence}\n`;
const ranged = (range) => FIX.replace(RANGE, `${range}\n`);
const prefixed = (text, prefix) => text.replace(/^(?=.*\n)/gm, prefix);
const codesOf = (patch, files) => apply(patch, files).repairs.map(({ code }) => code);

describe('damage with one reading gives the tree of the clean patch', () => {
  test.each([
    ['nothing', FIX, undefined],
    [
      'last newline trimmed',
      `${HEAD}@@ -3,2 +3,2 @@\n def f():\n-    return 1\n+    return 2`,
      'final_newline_added',
    ],
    ['trailing blank context trimmed', FIX.trim(), 'hunk_recounted'],
    ['counts too high', ranged('@@ -2,9 +2,9 @@'), 'hunk_recounted'],
    ['counts too low', ranged('@@ -2,2 +2,2 @@'), 'hunk_recounted'],
    ['counts that end before the addition', ranged('@@ -2,3 +2,2 @@'), 'hunk_recounted'],
    [
      'counts of three over one line',
      `${HEAD}@@ -1,3 +1,3 @@\n-    return 1\n+    return 2\n`,
      'hunk_recounted',
    ],
    [
      'counts that take in the blank line after the diff',
      `${ranged('@@ -2,5 +2,5 @@')}\nDone.\n`,
      'hunk_recounted',
    ],
    ['a bare @@', BARE, 'hunk_located'],
    ['@@ ... @@', ranged('@@ ... @@'), 'hunk_located'],
    ['@@ with a heading', ranged('@@ def f():'), 'hunk_located'],
    ['placeholders for numbers', ranged('@@ -X,Y +X,Y @@'), 'hunk_located'],
    ['no @@ at all', HEAD + BODY, 'hunk_located'],
    ['line numbers too high', ranged('@@ -200,4 +200,4 @@'), 'hunk_moved'],
    ['line numbers of 1', ranged('@@ -1,4 +1,4 @@'), 'hunk_moved'],
    ['blank context without its space', FIX.replaceAll('\n \n', '\n\n'), 'line_mark_restored'],
    ['context without its space', FIX.replace(' def f', 'def f'), 'line_mark_restored'],
    ['trailing spaces on context', FIX.replace('f():', 'f():  '), 'trailing_space_ignored'],
    ['no a/ and b/', FIX.replaceAll(/ [ab]\//g, ' '), 'path_prefix_missing'],
    ['./ for a prefix', FIX.replaceAll(/ [ab]\//g, ' ./'), undefined],
    ['other prefixes', FIX.replaceAll(' a/', ' i/').replaceAll(' b/', ' w/'), undefined],
    ['a/ on both sides', FIX.replaceAll(' b/', ' a/'), undefined],
    ['a backup for the old name', `--- src/m.py.orig\n+++ src/m.py\n${RANGE}${BODY}`, 'path_prefix_missing'],
    ['no `diff --git` line', HEAD + RANGE + BODY, undefined],
    ['no --- and +++ lines', FIX.replace(HEAD, ''), undefined],
    ['an invented index line', FIX.replace('1234567..89abcde', 'xxxxxxx..yyyyyyy'), undefined],
    ['blank lines in the header', FIX.replace(HEAD, `\n${HEAD}\n`), undefined],
    [
      'timestamps after tabs',
      FIX.replace(/^([-+]{3} .*)/gm, '$1\t2024-05-06 07:08:09.000000000 +0200'),
      undefined,
    ],
    ['timestamps after spaces', FIX.replace(/^([-+]{3} .*)/gm, '$1  2024-05-06 07:08:09'), undefined],
    [
      "Subversion's header",
      `Index: src/m.py\n${'='.repeat(67)}\n--- src/m.py\t(revision 4)\n+++ src/m.py\t(working copy)\n${RANGE}${BODY}`,
      'path_prefix_missing',
    ],
    ['a byte order mark', `\ufeff${FIX}`, 'byte_order_mark_removed'],
    ['CRLF throughout', FIX.replaceAll('\n', '\r\n'), 'crlf_removed'],
    ['CRLF throughout, trimmed', FIX.replaceAll('\n', '\r\n').trim(), 'crlf_removed'],
    ['a binary stub after it', FIX + STUB, 'binary_stub_skipped'],
    ['a binary stub before it', STUB + FIX, 'binary_stub_skipped'],
    ["diff's own binary stub", `${BARE}Binary files a/m.pyc and b/m.pyc differ\n`, 'binary_stub_skipped'],
    ['a signature with a name', `${FIX}-- \nThe model\n`, 'text_skipped'],
    ['a signature under an uncounted diff', `${BARE}-- \nThe model\n`, 'text_skipped'],
    ['a mail signature', `${FIX}-- \n2.39.5\n\n`, 'text_skipped'],
    [
      'a mail signature that the counts take in',
      `${ranged('@@ -2,5 +2,4 @@')}-- \n2.39.5\n`,
      'hunk_recounted',
    ],
    ['a fence with prose around it', `The bug is in f.\n\n${fenced(FIX)}\nThis returns 2.\n`, 'text_skipped'],
    ['a fence on the last line', fenced(BARE.trimEnd()), 'text_skipped'],
    ['a space before the diff', ` ${BARE}`, 'indentation_removed'],
    ['a fence of tildes', fenced(BARE, '~~~'), 'text_skipped'],
    ['a fence that never closes', `\`\`\`diff\n${FIX}`, 'text_skipped'],
    [
      'other fences',
      `\`\`\`py\nx = (1\n-2)\n\`\`\`\n${fenced(BARE)}\`\`\`sh\npytest\n\`\`\`\n`,
      'loose_lines_skipped',
    ],
    ['a fence in a list', `1. Apply:\n\n${prefixed(fenced(FIX), '   ')}2. Test.\n`, 'indentation_removed'],
    ['an indented block', `Apply:\n\n${prefixed(BARE, '    ')}\nDone.\n`, 'indentation_removed'],
    ['a quotation', prefixed(FIX, '> ').replaceAll(/ +$/gm, ''), 'indentation_removed'],
    ['a list right under the fence', `${fenced(BARE)}- Fixed f\n- Kept g\n`, 'text_skipped'],
    ['a list under an unfenced diff', `${FIX}\n- Fixed f\n- Kept g\n`, 'text_skipped'],
    ['a list and a rule under an uncounted diff', `${BARE}\n---\n\n- **Fixed** f\n`, 'text_skipped'],
    ['prose right under an uncounted diff', `${BARE}Hope this helps.`, 'text_skipped'],
    ['an ellipsis at the end', fenced(`${BARE}...\n`), 'text_skipped'],
    ['an ellipsis as context at the end', fenced(`${BARE} ...\n`), 'hunk_located'],
    ['a comment for the rest', fenced(`${BARE}    # ... rest unchanged\n`), 'hunk_located'],
    ['a closing fence after a space', `\`\`\`diff\n${BARE} \`\`\`\n`, 'hunk_located'],
    ['a fence on the last line, then prose', `${fenced(BARE.trimEnd())}\nDone:\n- Fixed f\n`, 'text_skipped'],
    ['a here-document', fenced(`git apply <<'EOF'\n${BARE}EOF\npytest\n`), 'text_skipped'],
    ["the model's stop token", `${BARE.trimEnd()}<|im_end|>`, 'text_skipped'],
    ['a tag with attributes', `<patch file="m.py">\n${BARE.trimEnd()}</patch>`, 'text_skipped'],
    [
      'remarks after the names',
      `--- a/src/m.py (original)\n+++ b/src/m.py (fixed)\n${RANGE}${BODY}`,
      undefined,
    ],
    ['the index line under the names', `${HEAD}index 1234567..89abcde\n${RANGE}${BODY}`, undefined],
    [
      'indented context without its space',
      fenced(`${BARE} \ndef g():\n    return 3\n`),
      'line_mark_restored',
    ],
    ['tags on their own lines', `<patch>\n${BARE}</patch>\n`, 'text_skipped'],
    ['tags on the first and last line', `Here: <patch>${BARE.trimEnd()}</patch>`, 'text_skipped'],
    ['a fence in tags', `<answer>\n${fenced(FIX)}</answer>`, 'text_skipped'],
    [
      'a draft in the reasoning',
      `<think>\nPerhaps:\n${fenced(DRAFT)}No.\n</think>\n${fenced(FIX)}`,
      'reasoning_skipped',
    ],
    [
      'reasoning whose start was in the prompt',
      `@@ -1 +1 @@\n-no\nhm</think>${fenced(FIX)}`,
      'reasoning_skipped',
    ],
    ['the same diff in two fences', `${fenced(FIX)}So, finally:\n${fenced(FIX)}`, 'duplicate_skipped'],
    ['a hunk of context only', `${FIX}@@ -10,1 +10,1 @@\n print(f())\n`, 'empty_hunk_skipped'],
    ['a needless no-newline mark', `${BARE}\\ No newline at end of file\n`, 'end_of_file_matched'],
  ])('%s', (_, patch, repair) => {
    expect(shownAfter(patch, BEFORE)).toEqual(shown({ 'src/m.py': NEW }));
    if (repair) expect(codesOf(patch, BEFORE)).toContain(repair);
    else expect(codesOf(patch, BEFORE)).toEqual([]);
  });
});

describe('no line of a hunk is dropped', () => {
  const SECOND = '@@ -6,3 +6,3 @@\n def g():\n-    return 3\n+    return 4\n \n';
  test.each([
    ['hunks out of order', GIT_HEAD + SECOND + RANGE + BODY],
    ['two sections for the file', FIX + GIT_HEAD + SECOND],
    ['two sections, the first with counts one too high', `${HEAD}@@ -2,5 +2,5 @@\n${BODY}${HEAD}${SECOND}`],
    ['two fences', `${fenced(FIX)}and\n${fenced(HEAD + SECOND)}`],
    ['a second fence with no file header', `${fenced(FIX)}And then:\n${fenced(SECOND)}`],
    ['a remark between hunks', `${FIX}\nNow g:\n${SECOND}`],
    ['context that overlaps', `${GIT_HEAD}@@ -2,5 +2,5 @@\n${BODY} def g():\n${SECOND}`],
    ['changes past the counts', FIX + SECOND.replace(/@@.*\n/, '')],
    ['changes past the counts and a line without its space', FIX + SECOND.replace(/@@.*\n /, '')],
    [
      'changes past the counts and an empty line',
      `${HEAD}@@ -3,2 +3,2 @@\n def f():\n-    return 1\n+    return 2\n\n def g():\n-    return 3\n+    return 4\n`,
    ],
  ])('%s', (_, patch) => {
    expect(shownAfter(patch, BEFORE)).toEqual(shown({ 'src/m.py': NEW.replace('return 3', 'return 4') }));
  });
});

const edit = (hunks) => `--- a/f\n+++ b/f\n${hunks}`;
const create = (hunks) => `--- /dev/null\n+++ b/f\n${hunks}`;
const BARE_END = '\\ No newline at end of file\n';

test.each([
  ['a new file with more lines than its count', undefined, create('@@ -0,0 +1,1 @@\n+a\n+b\n'), 'a\nb\n'],
  ['a new file with fewer', undefined, create('@@ -0,0 +1,9 @@\n+a\n'), 'a\n'],
  [
    'a new file with an empty line that lost its plus',
    undefined,
    create('@@ -0,0 +1,3 @@\n+a\n\n+b\n'),
    'a\n\nb\n',
  ],
  ['a new file, then a blank line', undefined, create('@@ -0,0 +1,2 @@\n+a\n\n'), 'a\n'],
  ['a new file with no /dev/null', undefined, edit('@@ -0,0 +1 @@\n+a\n'), 'a\n'],
  [
    'a new file with no "new file mode"',
    undefined,
    `diff --git a/f b/f\n${create('@@ -0,0 +1 @@\n+a\n')}`,
    'a\n',
  ],
  [
    'a new file with no `diff --git`',
    undefined,
    `new file mode 100755\n${create('@@\n+a\n')}`,
    executable('a\n'),
  ],
  ['a new empty file', undefined, create(''), ''],
  [
    'a new file in a patch saved with CRLF',
    undefined,
    create('@@ -0,0 +1 @@\n+a\n').replaceAll('\n', '\r\n'),
    'a\n',
  ],
  [
    'a new symlink',
    undefined,
    `diff --git a/f b/f\nnew file mode 120000\n${create(`@@ -0,0 +1 @@\n+g\n${BARE_END}`)}`,
    link('g'),
  ],
  ['a mode change', 'a\n', 'diff --git a/f b/f\nold mode 100644\nnew mode 100755', executable('a\n')],
  [
    'an edit keeps the mode',
    executable('a\n'),
    `diff --git a/f b/f\nindex 1234..5678 100644\n${edit('@@ -1 +1 @@\n-a\n+b\n')}`,
    executable('b\n'),
  ],
  ['a -U0 insertion', 'a\nb\nc\n', edit('@@ -1,0 +2 @@\n+x\n@@ -2,0 +4 @@\n+y\n'), 'a\nx\nb\ny\nc\n'],
  ['a -U0 insertion at the top', 'a\n', edit('@@ -0,0 +1 @@\n+x\n'), 'x\na\n'],
  ['a -U0 removal among equal lines', 'x\na\nx\nb\nx\n', edit('@@ -3 +2,0 @@\n-x\n'), 'x\na\nb\nx\n'],
  ['adding a final newline', 'a', edit(`@@ -1 +1 @@\n-a\n${BARE_END}+a\n`), 'a\n'],
  ['removing a final newline', 'a\n', edit(`@@ -1 +1 @@\n-a\n+a\n${BARE_END}`), 'a'],
  ['a hunk that overlooks the missing newline', 'a\nb', edit('@@ -1,2 +1,3 @@\n a\n b\n+c\n'), 'a\nb\nc'],
  [
    'an LF diff against a CRLF file',
    'a\r\nb\r\nc\r\n',
    edit('@@ -1,3 +1,4 @@\n a\n-b\n+x\n+y\n c\n'),
    'a\r\nx\r\ny\r\nc\r\n',
  ],
  ['the same with no context', 'a\r\nb\r\n', edit('@@ -1,0 +2 @@\n+x\n'), 'a\r\nx\r\nb\r\n'],
  [
    'the same with no final newline',
    'a\r\nb',
    edit(`@@ -1,2 +1,3 @@\n a\n-b\n${BARE_END}+x\n+y\n${BARE_END}`),
    'a\r\nx\r\ny',
  ],
  ['the same, overlooking that', 'a\r\nb', edit('@@ -1,2 +1,3 @@\n a\n b\n+c\n'), 'a\r\nb\r\nc'],
  [
    'a CRLF diff against a CRLF file, trimmed',
    'a\r\nb\r\n',
    edit('@@ -1,2 +1,2 @@\n a\r\n-b\r\n+x'),
    'a\r\nx\r\n',
  ],
  ['CRLF lines against an LF file', 'a\nb\n', edit('@@ -1,2 +1,2 @@\n a\r\n-b\r\n+x\r\n'), 'a\nx\n'],
  ['a file with a byte order mark', '\ufeffa\nb\n', edit('@@ -1,2 +1,2 @@\n-a\n+x\n b\n'), '\ufeffx\nb\n'],
  [
    'a diff that holds fences',
    '```\na\n```\n',
    fenced(edit('@@\n ```\n-a\n+```sh\n ```\n')),
    '```\n```sh\n```\n',
  ],
  [
    'a trimmed diff about a stop token',
    'a<|im_end|>\n',
    edit('@@\n-a<|im_end|>\n+b<|im_end|>'),
    'b<|im_end|>\n',
  ],
  ['an ellipsis that the file has', 'a\nb\na\n...\n', edit('@@\n-a\n+x\n ...\n'), 'a\nb\nx\n...\n'],
  [
    'a diff that holds tags',
    'a\n',
    `<patch>\n${edit('@@\n a\n+</think>\n+</patch>\n')}</patch>`,
    'a\n</think>\n</patch>\n',
  ],
  [
    'lines that look like a file header',
    '-- old\nb\nc\n',
    edit('@@ -1 +1 @@\n--- old\n+++ new\n@@ -3 +3 @@\n-c\n+d\n'),
    '++ new\nb\nd\n',
  ],
  ['a removal that looks like a list item', 'a\n\n one\n', edit('@@ -1 +1 @@\n-a\n+b\n\n- one\n'), 'b\n\n'],
  [
    'a line number that chooses between two places',
    'x\na\nb\nc\nd\ne\nx\nf\n',
    edit('@@ -6,3 +6,3 @@\n-x\n+y\n'),
    'x\na\nb\nc\nd\ne\ny\nf\n',
  ],
])('%s', (_, before, patch, after) => {
  expect(shownAfter(patch, before === undefined ? {} : { f: before })).toEqual(shown({ f: after }));
});

test('marks that stand in place of a space are not guessed at', () => {
  expect(apply(edit('@@\n    a\n+   x\n    b\n'), { f: '    a\n    b\n' }).code).toBe('context_mismatch');
});

test.each([
  [FIX.replaceAll(/^.+/gm, '\x1b[1m$&\x1b[m'), '--no-color'],
  [JSON.stringify({ patch: FIX }), 'decode the JSON string'],
])('a diff in colour or in JSON is refused with what to do', (patch, advice) => {
  expect(apply(patch, BEFORE).message).toContain(advice);
});

test('a path without a prefix names the file that it spells', () => {
  const files = { 'src/f': 'a\n', f: 'a\n' };
  const patch =
    '--- src/f\n+++ src/f\n@@ -1 +1 @@\n-a\n+b\n--- /dev/null\n+++ pkg/new.py\n@@ -0,0 +1 @@\n+c\n';
  expect(shownAfter(patch, files)).toEqual(shown({ ...files, 'src/f': 'b\n', 'pkg/new.py': 'c\n' }));
});

test('renames swap, and follow an edit in an earlier fence', () => {
  const rename = (from, to) => `diff --git a/${from} b/${to}\nrename from ${from}\nrename to ${to}\n`;
  expect(shownAfter(rename('f', 'g') + rename('g', 'f'), { f: '1', g: '2' })).toEqual(
    shown({ f: '2', g: '1' }),
  );
  expect(shownAfter(fenced(edit('@@\n-a\n+b\n')) + fenced(rename('f', 'g')), { f: 'a\n' })).toEqual(
    shown({ g: 'b\n' }),
  );
});

test('keeping a byte order mark and line endings is recorded', () => {
  const codes = codesOf(edit('@@ -1,2 +1,2 @@\n-a\n+x\n b\n'), { f: '\ufeffa\r\nb\r\n' });
  expect(codes).toEqual(['byte_order_mark_kept', 'line_endings_matched']);
});

test('a deletion need not list its lines', () => {
  expect(shownAfter('diff --git a/f b/f\ndeleted file mode 100644\n', { f: 'a\n' })).toEqual({});
});

test('repairs name their file and hunk, and their number is bounded', () => {
  const { repairs } = apply(BARE, BEFORE);
  expect(repairs).toEqual([{ code: 'hunk_located', path: 'src/m.py', hunk: 1 }]);
  expect(describeRepair(repairs[0])).toBe(
    'src/m.py, hunk 1: placed a hunk without line numbers by its context',
  );

  const lines = Array.from({ length: 500 }, (_, line) => `${line}\n`);
  const codes = codesOf(edit(lines.map((line) => `@@\n-${line}`).join('')), { f: lines.join('') });
  expect(codes).toEqual([...Array(99).fill('hunk_located'), 'more_repairs']);
});
