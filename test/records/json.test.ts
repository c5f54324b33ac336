import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { RecordSplitter } from '../../src/records/split.js';
import { jsonLines, prediction, saved } from '../eval/support.js';
import { recordsOf } from './support.js';

const A = prediction('a', 'one "}\\\n');
const B = prediction('b', 'twö');
const [lineA, lineB] = [A, B].map((record) => JSON.stringify(record));

const read = (content) => recordsOf(saved(content), (name) => name === 'a');

const FORMS = {
  'JSON Lines': jsonLines([A, B]),
  'JSON Lines with blank lines and no last line end': `\n \n${lineA}\n\n${lineB}`,
  'two files with byte order marks, joined': `${lineA}\n\ufeff${lineB}\n`,
  'indented records, one after another': [A, B].map((record) => JSON.stringify(record, null, 2)).join('\n'),
  'an array': JSON.stringify([A, B]),
  'an indented array': JSON.stringify([A, B], null, 2),
  'an array in a fence, under a comment': `// "run [1\n\`\`\`json\n${JSON.stringify([A, B], null, 2)}\n\`\`\`\n`,
  'JSON Lines with a comment and commas': `${lineA},\n# {\n${lineB},\n`,
  'an object': JSON.stringify({ 0: A, 1: B }),
  'an indented object': JSON.stringify({ a: A, b: B }, null, '\t'),
};

test.each(Object.keys(FORMS))(
  '%s reads the same with a byte order mark and CRLF, or gzipped',
  async (form) => {
    for (const content of [
      FORMS[form],
      `\ufeff${FORMS[form].replaceAll('\n', '\r\n')}`,
      gzipSync(FORMS[form]),
    ])
      expect((await read(content)).map(({ value }) => value)).toEqual([A, B]);
  },
);

test.each([
  ['on one line', { run: 1 }, 0],
  ['on a very long line', { log: 'x'.repeat(3_000_000) }, 0],
  ['indented', { run: 1 }, 2],
])('a record whose first value is an object is still one record, %s', async (_, metadata, indent) => {
  const record = { metadata, ...A };
  expect(await read(JSON.stringify(record, null, indent))).toEqual([{ line: 1, value: record }]);
});

test('a record past the limit is named, and the rest is read', async () => {
  const records = await read(`{"model_patch": "${'x'.repeat(64 * 2 ** 20)}"}\n${lineB}`);
  expect(records).toEqual([
    { line: 1, problem: 'the record is over 64 MiB' },
    { line: 2, value: B },
  ]);
});

test.each([
  ['a line cut in a string', `${lineA}\n${lineB.slice(0, 30)}\n${lineB}\n`, ['1', '2 broken', '3']],
  ['a line cut after a backslash', `{"x": "\\\n${lineB}\n`, ['1 broken', '2']],
  ['a line cut after a colon', `{"instance_id":\n${lineB}\n`, ['1 broken', '2']],
  ['a first line cut after an object', `{"run": {}, "instance_\n${lineB}\n`, ['1 broken', '2']],
  ['a brace alone', `${lineA}\n{\n${lineB}\n${lineB}`, ['1', '2 broken', '3', '4']],
  ['prose', `it's "not, [json\n\n${lineB}`, ['1 broken', '3']],
  ['an element cut short', `[\n${lineA},\n${lineB.slice(0, 30)}\n${lineB}\n]`, ['2', '3 broken', '4']],
  ['an array that never closes', `[${lineA},\n${lineB}`, ['1', '2', '2 broken']],
  ['a bad member', `{"a": ${lineA},\n"x": {oops},\n"b": ${lineB}}`, ['1', '2 broken', '3']],
  ['a first member that is null', `{"a": null,\n"b": ${lineB}}`, ['1', '2']],
])('%s is named by its line, and the rest is read', async (_, text, expected) => {
  expect((await read(text)).map(({ line, problem }) => (problem ? `${line} broken` : `${line}`))).toEqual(
    expected,
  );
});

test('UTF-16 is refused, and not read as a file of broken lines', async () => {
  await expect(read(Buffer.from(`\ufeff${lineA}`, 'utf16le'))).rejects.toMatchObject({
    code: 'FILE_NOT_TEXT',
  });
});

function split(layout, text, size) {
  const splitter = new RecordSplitter(layout);
  const pieces = [];
  for (let at = 0; at < text.length; at += size) pieces.push(...splitter.push(text.slice(at, at + size)));
  return [...pieces, ...splitter.end()];
}

const awkward = fc.string({ unit: fc.constantFrom(...'{}[]",:\\\n a') });

test('any records come out whole, wherever the chunks are cut', () => {
  const records = fc.array(fc.record({ id: awkward, more: fc.jsonValue({ maxDepth: 2 }) }), { maxLength: 4 });
  const property = fc.property(records, fc.nat(2), fc.integer({ min: 1, max: 40 }), (items, indent, size) => {
    const texts = items.map((item) => JSON.stringify(item));
    const forms = {
      lines: items.map((item) => JSON.stringify(item, null, indent)).join('\n'),
      array: JSON.stringify(items, null, indent),
      object: JSON.stringify({ ...items }, null, indent),
    };
    for (const [layout, text] of Object.entries(forms)) {
      const values = split(layout, text, size).map((piece) => JSON.parse(piece.text.replace(/^"\d":/, '')));
      expect(values.map((value) => JSON.stringify(value))).toEqual(texts);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test('no broken line swallows the good line after it', () => {
  const property = fc.property(awkward, fc.integer({ min: 1, max: 9 }), (noise, size) => {
    const line = noise.replaceAll('\n', '');
    const pieces = split('lines', `${lineB}\n${line}\n${lineA}\n`, size);
    expect(pieces.at(-1)).toMatchObject({ line: 3, text: lineA });
  });
  fc.assert(property, { seed: 7, numRuns: 1000 });
});

test('the layout is told from the content, whatever fields come before instance_id', async () => {
  const fields = fc.dictionary(fc.constantFrom('a', 'run', 'patch'), fc.jsonValue({ maxDepth: 2 }));
  const records = fc.array(
    fields.map((first) => JSON.parse(JSON.stringify({ ...first, ...B }))),
    { minLength: 1, maxLength: 3 },
  );
  const property = fc.asyncProperty(records, fc.nat(2), async (items, indent) => {
    const lines = items.map((item) => JSON.stringify(item, null, indent)).join('\n');
    for (const text of [
      lines,
      JSON.stringify(items, null, indent),
      JSON.stringify({ ...items }, null, indent),
    ])
      expect((await read(text)).map(({ value }) => value)).toEqual(items);
  });
  await fc.assert(property, { seed: 7, numRuns: 100 });
});
