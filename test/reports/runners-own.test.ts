import { describe, expect, test } from 'vitest';
import { detectFormat, readReport } from '../../src/reports/read.js';

function read(format, text) {
  const { results, problem } = readReport(format, text);
  return [Object.fromEntries(results), problem];
}

const events = (...all) =>
  all.map(([Action, Test]) => `${JSON.stringify({ Action, Package: 'p', Test })}\n`).join('');
const GO = events(['run', 'A'], ['run', 'A/b'], ['skip', 'A/b'], ['output', 'A'], ['pass', 'A'], ['pass']);
const RUST = `
running 3 tests
test a ... ok
test b - should panic ... FAILED
test c ... ignored, slow

failures:

---- b stdout ----
running 1 test
test d ... ok

test result: FAILED. 1 passed; 1 failed; 1 ignored

running 1 test
test a ... some words
ok

test result: ok. 1 passed; 0 failed

running 2 tests
test src/lib.rs - f (line 3) ... ok
test src/lib.rs - g (line 9) ... FAILED

test result: FAILED. 1 passed; 1 failed
`;
const example = (id, status) => ({ id, status, file_path: './a_spec.rb', full_description: 'it works' });
const RSPEC = JSON.stringify({
  version: '3',
  examples: [example('2', 'failed'), example('1', 'passed')],
  summary_line: '',
});
const suite = (name, inside = '') =>
  `<?xml version="1.0"?><testsuite><testcase classname="C" name="${name}">${inside}</testcase></testsuite>`;

describe('test2json', () => {
  test('names subtests under their package', () =>
    expect(read('test2json', `noise\n${GO}`)).toEqual([{ 'p > A': 'pass', 'p > A/b': 'skip' }, null]));
  test('fails a test that never ended', () =>
    expect(read('test2json', events(['run', 'A'], ['pass']))).toEqual([{ 'p > A': 'fail' }, null]));
  test('needs each package to end', () =>
    expect(read('test2json', events(['run', 'A'], ['pass', 'A']))[1]).toBe('cut_short'));
});

describe('libtest', () => {
  test('reads several programs, and lists a doctest only when it fails', () =>
    expect(read('libtest', RUST)).toEqual([
      { a: 'pass', b: 'fail', c: 'skip', 'a (2)': 'pass', 'src/lib.rs - g': 'fail' },
      null,
    ]));
  test('needs each program to end', () =>
    expect(read('libtest', `running 1 test\ntest a ... ok\n${RUST}`)[1]).toBe('cut_short'));
  test('refuses more passes than were counted', () =>
    expect(read('libtest', 'running 1 test\ntest a ... ok\ntest result: ok. 0 passed')[1]).toBe('malformed'));
});

test("RSpec's examples of one name are numbered in the order of their file", () =>
  expect(read('rspec-json', RSPEC)).toEqual([
    { 'a_spec.rb > it works': 'pass', 'a_spec.rb > it works (2)': 'fail' },
    null,
  ]));

test('JUnit files are read as one report', () =>
  expect(read('junit-files', `${suite('a')}<testsuites>${suite('b', '<error/>')}</testsuites>`)).toEqual([
    { 'C > a': 'pass', 'C > b': 'fail' },
    null,
  ]));

describe.each([
  ['test2json', GO],
  ['libtest', RUST],
  ['rspec-json', RSPEC],
])('%s', (format, text) => {
  test('is told from the other formats', () => expect(detectFormat(text)).toBe(format));
  test('is missed where there is none', () => expect(read(format, 'error: no\n')).toEqual([{}, 'no_report']));
  test('cut anywhere, passes no test that the whole does not', () => {
    const [whole] = read(format, text);
    for (let end = 0; end < text.length; end++)
      for (const [name, status] of readReport(format, text.slice(0, end)).results)
        if (status === 'pass') expect(whole[name]).toBe('pass');
  });
});
