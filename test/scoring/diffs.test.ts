import { describe, expect, test } from 'vitest';
import { rewrite, served } from '../support/served.js';

// The test runs m.sh, so a patch can make its result depend on what else the patch did to the tree.
const BUG = 'f() {\n\n  echo 1\n}\n';
const FIX = BUG.replace('1', '2');
const TEST = `. ./m.sh
if [ "$(f)" = 2 ]; then echo 'ok 1 - f'; else echo 'not ok 1 - f'; fi
echo 1..1
`;
const files = {
  'm.sh': BUG,
  't.sh': TEST,
  'crlf.txt': 'a\r\nb\r\n',
  'twice.txt': 'x\ny\nx\ny\n',
  'open.txt': 'end',
};
const server = served({
  toy: { files, solution: rewrite('m.sh', BUG, FIX), tests: [{ run: ['sh', 't.sh'], report: 'tap' }] },
});

const HEADER = '--- a/m.sh\n+++ b/m.sh\n';
const BODY = ' f() {\n \n-  echo 1\n+  echo 2\n }\n';
const DIFF = `${HEADER}@@ -1,4 +1,4 @@\n${BODY}`;

/** A fix that works only if a shell condition holds in the patched tree. */
function fixedIf(condition) {
  return `diff --git a/m.sh b/m.sh\n${rewrite('m.sh', BUG, `f() { ${condition} && echo 2; }\n`)}`;
}
const holds = (file, text) => `printf '${text}' | cmp -s - ${file}`;

describe('a damaged diff earns 1, and the repair is recorded', () => {
  test.each([
    ['its last newline trimmed', DIFF.trimEnd(), 'final_newline_added'],
    ['wrong counts', `${HEADER}@@ -3,3 +3,3 @@\n-  echo 1\n+  echo 2\n`, 'hunk_recounted'],
    ['a bare @@', `${HEADER}@@\n${BODY}`, 'hunk_located'],
    [
      'in a fence, with prose',
      `Here is the fix:\n\n\`\`\`diff\n${DIFF}\`\`\`\n\n- It works.\n`,
      'text_skipped',
    ],
    ['line numbers that are off', `${HEADER}@@ -41,4 +41,4 @@\n${BODY}`, 'hunk_moved'],
    ['a blank context line without its space', DIFF.replace('\n \n', '\n\n'), undefined],
    ['no a/ and b/', DIFF.replace(/ [ab]\//g, ' '), 'path_prefix_missing'],
    ['saved with a byte order mark and CRLF', `\uFEFF${DIFF.replaceAll('\n', '\r\n')}`, 'crlf_removed'],
    [
      'a new file with too low a count',
      `--- /dev/null\n+++ b/new.txt\n@@ -0,0 +1,1 @@\n+a\n+b\n${fixedIf(holds('new.txt', 'a\\nb\\n'))}`,
      'hunk_recounted',
    ],
    [
      'a binary stub',
      `${DIFF}diff --git a/x.png b/x.png\nindex 1111111..2222222 100644\nBinary files a/x.png and b/x.png differ\n`,
      'binary_stub_skipped',
    ],
    [
      'LF against a CRLF file',
      rewrite('crlf.txt', 'a\nb\n', 'a\nc\n') + fixedIf(holds('crlf.txt', 'a\\r\\nc\\r\\n')),
      'line_endings_matched',
    ],
  ])('%s', async (_, patch, repair) => {
    const { reward, evidence } = await server.submit('toy', patch);
    expect(reward).toBe(1);
    if (repair) expect(evidence.patch.repairs.map(({ code }) => code)).toContain(repair);
  });
});

describe('nothing is applied in part, in reverse or by a guess', () => {
  test.each([
    ['a hunk that is already applied', rewrite('m.sh', FIX, BUG)],
    ['two files, of which one does not match', DIFF + rewrite('twice.txt', 'other\n', 'z\n')],
    ['context that fits two places', `${DIFF}--- a/twice.txt\n+++ b/twice.txt\n@@\n x\n-y\n+z\n`],
    ['prose', 'Change the 1 to a 2 in m.sh.\n'],
    ['a path of 5,000 characters', DIFF + rewrite('x'.repeat(5000), null, 'a\n')],
  ])('%s', async (_, patch) => {
    expect(await server.submit('toy', patch)).toMatchObject({
      reward: 0,
      signals: { patch: 'fail', tests: 'fail' },
    });
  });
});

describe('the tests see the tree that git gives', () => {
  const git = (from, to = from) => `diff --git a/${from} b/${to}\n`;
  test.each([
    [
      'a -U0 insertion',
      '--- a/twice.txt\n+++ b/twice.txt\n@@ -1,0 +2 @@\n+n\n',
      holds('twice.txt', 'x\\nn\\ny\\nx\\ny\\n'),
    ],
    [
      'a rename',
      `${git('open.txt', 'moved.txt')}similarity index 100%\nrename from open.txt\nrename to moved.txt\n`,
      `[ ! -e open.txt ] && ${holds('moved.txt', 'end')}`,
    ],
    ['a mode change', `${git('open.txt')}old mode 100644\nnew mode 100755\n`, '[ -x open.txt ]'],
    [
      'adding a final newline',
      '--- a/open.txt\n+++ b/open.txt\n@@ -1 +1 @@\n-end\n\\ No newline at end of file\n+end\n',
      holds('open.txt', 'end\\n'),
    ],
    [
      'a symlink',
      `${git('link')}new file mode 120000\n--- /dev/null\n+++ b/link\n@@ -0,0 +1 @@\n+open.txt\n\\ No newline at end of file\n`,
      '[ "$(readlink link)" = open.txt ]',
    ],
  ])('%s', async (_, patch, condition) => {
    expect((await server.submit('toy', fixedIf(condition))).reward).toBe(0);
    expect((await server.submit('toy', patch + fixedIf(condition))).reward).toBe(1);
  });
});

test('a wrong patch and then the right one are each scored for themselves', async () => {
  const wrong = DIFF.replace('+  echo 2', '+  echo 3');
  for (const [patch, reward] of [
    [wrong, 0],
    [DIFF, 1],
    [wrong, 0],
  ]) {
    expect((await server.submit('toy', patch)).reward).toBe(reward);
  }
});
