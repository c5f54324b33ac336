import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { detectFormat, readReport } from '../../src/reports/read.js';

function read(format, text) {
  const { results, problem } = readReport(format, text);
  return { problem, ...Object.fromEntries(results) };
}
const tap = (...lines) => read('tap', `${lines.join('\n')}\n`);

describe('TAP', () => {
  test("tape's groups, repeated names, skips and lookalikes", () => {
    expect(
      tap(
        'TAP version 13',
        '# skips empty keys',
        'ok 1 equal',
        'ok 2 equal',
        'ok 3 equal (2)',
        '# SKIP never ran',
        '# urls',
        'ok 4 ws://a/chat#one',
        'ok 5',
        'ok 6 2 jobs ∞ # skips nothing',
        'ok 7 later # SKIP TODO: why',
        'not ok 8 wrong',
        '  ---',
        '    actual: |-',
        '      ok 9 quoted',
        '  ...',
        '1..8',
        '# ok',
      ),
    ).toEqual({
      problem: null,
      'skips empty keys > equal': 'pass',
      'skips empty keys > equal (2)': 'pass',
      'skips empty keys > equal (2) (2)': 'pass',
      'urls > ws://a/chat#one': 'pass',
      'urls > (unnamed)': 'pass',
      'urls > 2 jobs ∞ # skips nothing': 'pass',
      'urls > later': 'skip',
      'urls > wrong': 'fail',
    });
  });

  test('subtests before their parent, and after it', () => {
    const before = [
      '# Subtest: a',
      '    # Subtest: b',
      '    ok 1 - b \\# SKIP',
      '    1..1',
      '# said',
      'ok 1 - a',
    ];
    expect(tap('TAP version 13', ...before, 'ok 2 - /workspace/t.js', '1..2')).toEqual({
      problem: null,
      'a > b # SKIP': 'pass',
      a: 'pass',
      't.js': 'pass',
    });
    const after = ['not ok 1 - a # time=2ms {', '    1..1', '    not ok 1 - b # time=1.5ms', '}'];
    expect(tap('1..2', ...after, 'ok 2 - c')).toEqual({
      problem: null,
      a: 'fail',
      'a > b': 'fail',
      c: 'pass',
    });
  });

  test.each([
    ['no_report', ['Segmentation fault']],
    ['cut_short', ['TAP version 13']],
    ['cut_short', ['ok 1 a']],
    ['cut_short', ['1..2', 'ok 1 a', 'Bail out!']],
    ['doubled', ['ok 1 a', '1..1', 'ok 1 a', '1..1']],
    ['doubled', ['ok 1 a', 'not ok 1 a', '1..1']],
    ['doubled', ['ok 1 a', 'xnot ok 2 b', 'ok 2 b', '1..2']],
    ['doubled', ['ok 1 a', 'xnot ok 1 a', '1..1']],
    ['doubled', ['ok 1 a', 'ok 2 b', 'not ok 1 a', '1..2']],
    ['doubled', ['ok 1 a', '1..1', 'TAP version 13', 'ok 1 a', '1..1']],
    [null, ['not ok 1 x', '1..7', 'ok 2TAP version 13', 'ok 1 a', '1..1']],
    ['malformed', ['ok 1 a', '1..1', 'ok 2 b']],
    [null, ['\uFEFF1..2\r', 'ok a\r', 'not ok b # TODO\r']],
  ])('%s: %j', (problem, lines) => expect(tap(...lines).problem).toBe(problem));

  test.each([
    'hello\n',
    'ok\n',
    'not ok\n',
    'ok 77 x\n',
    '    not ok 9 x\n',
    'is ok 2 me\n',
    '...',
    '  ---\n',
    ' ',
  ])('a test that prints %j changes nothing', (noise) => {
    const lines = ['TAP version 13', '# g', 'ok 1 a', 'not ok 2 b', 'ok 3 c'];
    const noisy = lines.map((line) => (line.includes('ok') ? noise + line : line));
    expect(tap(...noisy, '', '1..3')).toEqual(tap(...lines, '1..3'));
  });
});

const JUNIT = `<?xml version="1.0"?><testsuites>
<testcase name="top &amp;&#x41;&#66;" classname="test"/>
<testsuite name="outer" time="0.1"><testsuite name='inner'>
<testcase name="a > b" classname="test" failure="x"><failure>\u001b[31m -> &amp;quot;</failure></testcase>
</testsuite></testsuite>
<testsuite name="pytest">
<testcase classname="t" name="f[a b]"><error/><skipped/></testcase>
<testcase classname="t" name="f[a c]"><system-out><![CDATA[<failure/>]]></system-out></testcase>
<testcase classname="t" name="x"><skipped type="pytest.xfail"/></testcase>
</testsuite><!-- <testcase name="comment"/> -->
</testsuites>`;

describe('JUnit', () => {
  const whole = {
    problem: null,
    'top &AB': 'pass',
    'outer > inner > a > b': 'fail',
    't > f[a b]': 'fail',
    't > f[a c]': 'pass',
    't > x': 'skip',
  };

  test('names and outcomes', () => expect(read('junit', JUNIT)).toEqual(whole));

  test('output around and inside the report changes nothing', () => {
    const inside = JUNIT.replace('<testsuites>', '<testsuites>if a < b && c <b> \0');
    expect(read('junit', `<!-- <testcase name="x"/>${inside}<testcase name="y"/>`)).toEqual(whole);
  });

  test('a report that is missing, cut short, doubled or out of order', () => {
    expect(read('junit', '<html/>')).toEqual({ problem: 'no_report' });
    expect(read('junit', JUNIT.slice(0, 120))).toEqual({ problem: 'cut_short', 'top &AB': 'pass' });
    expect(read('junit', JUNIT + JUNIT).problem).toBe('doubled');
    expect(read('junit', '<testsuite><testcase name="a"></testsuite>').problem).toBe('malformed');
  });

  test('no part of a report is a whole one', () => {
    for (let end = 0; end < JUNIT.length; end++)
      expect(read('junit', JUNIT.slice(0, end)).problem).not.toBeNull();
  });
});

test('the format is told from the output', () => {
  expect(detectFormat(`ok\n${JUNIT}`)).toBe('junit');
  expect(detectFormat('> npm test\nok 1 <testsuite>\n1..1\n')).toBe('tap');
  expect(detectFormat('2 passed in 0.1s\nok\n')).toBeUndefined();
});

describe.each(['tap', 'junit'])('the %s reader', (format) => {
  const pieces = [
    ...[
      '\n',
      '\n',
      '\n    ',
      '  ---',
      '  ...',
      'ok',
      'not ok ',
      'ok 1 - ',
      'ok 2 ',
      '1..2',
      '# Subtest',
      '# ',
      ' {',
    ],
    ...['<testsuite name="a">', '</testsuite>', '<testcase name="', '"/>', '">', '</testcase>', '<failure/>'],
    ...['<!--', '-->', '<![CDATA[', '&#xD800;', '&#0;', '\ud800', '\u001b', 'x'.repeat(299), '😀'],
  ];

  test('gives bounded, well-formed names for any input', () => {
    const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 80, size: 'max' });
    const property = fc.property(texts, (parts) =>
      [...readReport(format, parts.join('')).results.keys()].every(
        (name) => name.length <= 320 && name.isWellFormed() && !/\p{Cc}/u.test(name),
      ),
    );
    fc.assert(property, { seed: 3, numRuns: 3000 });
  });

  // Quadratic work on any of these would outlast the test's time limit many times over.
  test('gets through a megabyte of any one piece', () => {
    const floods = [
      ...pieces,
      ' ',
      '#',
      ' #',
      '<testcase ',
      '<testcase a="b" ',
      'ok a\n',
      '<testcase name="a"/>',
    ];
    for (const piece of floods) {
      const flood = piece.repeat(2 ** 20 / piece.length);
      const start = format === 'tap' ? 'ok 1 - ' : '<testsuite><testcase ';
      expect(readReport(format, `${start}${flood}x`).problem).not.toBeNull();
    }
  });
});
