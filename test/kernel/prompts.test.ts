import { expect, test } from 'vitest';
import { passagesFor } from '../../src/authoring/passages/passages.js';
import { textFile } from '../../src/tree/files.js';
import { Snapshot } from '../../src/tree/snapshot.js';
import { packToy, toyTask } from '../support/environment.js';
import { kernelFor } from '../support/kernel.js';

const filler = (word, lines) => Array.from({ length: lines }, (_, at) => `${word}_${at}=${at}\n`).join('');
const FILES = {
  'subject/lib/long.sh': `${filler('early', 5000)}round_invoice_total() { :; }\n${filler('late', 5000)}`,
  'subject/lib/other.sh': filler('other', 5000),
};
const OBJECTIVE = 'Invoice totals are rounded wrongly.';

async function kernelWith(task = {}, top = {}) {
  return kernelFor(
    await packToy({ tasks: [toyTask({ objective: OBJECTIVE, ...task })], files: FILES, ...top }),
  );
}

test('a one-shot prompt quotes what the objective speaks of, within its budget, and not what the solution changes', async () => {
  const kernel = await kernelWith();
  const quoted = (prompt) =>
    [...prompt.matchAll(/^## .*\n\n```\n([^`]*)```/gm)].map(([, text]) => text).join('');
  for (const prompt of [kernel.prompt('toy'), kernel.diffPrompt('toy')]) {
    expect(quoted(prompt).length).toBeGreaterThan(35_000);
    expect(quoted(prompt).length).toBeLessThanOrEqual(40_000);
  }
  const short = kernel.diffPrompt('toy', 3100);
  const [, start, end, text] = /## lib\/long.sh, lines (\d+) to (\d+) of 10001\n\n```\n([^`]*)\n```/.exec(
    short,
  );
  expect(text.split('\n')).toEqual(FILES['subject/lib/long.sh'].split('\n').slice(start - 1, end));
  expect(text).toContain('round_invoice_total');
  expect(kernel.diffPrompt('toy', text.length + 1)).not.toMatch(/answer=|submit_candidate|secretly/);
  expect(quoted(kernel.diffPrompt('toy', 0))).toBe('');
});

test("the author's `show` takes the place of that, and an agent with tools gets no source unasked", async () => {
  expect((await kernelWith({ show: ['answer.sh'] })).diffPrompt('toy').match(/^## .*/gm)).toEqual([
    '## answer.sh',
  ]);
  expect((await kernelWith({}, { mode: 'interactive' })).prompt('toy')).not.toContain('## ');
});

function ranked(objective, files, editable = null) {
  const subject = Snapshot.of(Object.entries(files).map(([path, text]) => [path, textFile(text)]));
  return passagesFor(objective, subject, editable).map(({ path }) => path);
}

test('source comes before prose, and tests, generated and binary files are left out', () => {
  const text = 'parameterLimit\n';
  const files = {
    'README.md': text,
    'a.js': 'other\n',
    'b.js': text,
    'test/c.js': text,
    'tests/d.py': text,
    'e.min.js': `${text.trim()};`.repeat(50),
    'f.js': `\0${text}`,
  };
  expect(ranked('The limits on parameters fail.', files)).toEqual(['b.js', 'test/c.js', 'a.js', 'README.md']);
  expect(ranked('The limits on parameters fail.', files, ['a.js'])).toEqual(['a.js']);
});

test('a file that a traceback or an import names comes first', () => {
  const files = { 'a/b/x.py': 'one\n', 'a/x/b.py': 'one\n' };
  expect(ranked('File "C:\\site\\a\\x\\b.py", line 1', files)[0]).toBe('a/x/b.py');
  expect(ranked('from a.b.x import y', files)[0]).toBe('a/b/x.py');
});
