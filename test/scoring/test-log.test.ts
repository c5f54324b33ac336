import { expect, test } from 'vitest';
import { testLog } from '../../src/scoring/test-log.js';

const logOf = (text) => {
  const outcome = {
    stdout: Buffer.from(text),
    stderr: Buffer.alloc(0),
    collected: null,
    exitCode: 1,
    limit: null,
  };
  return testLog({ commands: [{ run: ['tests'] }] }, { outcomes: [{ ...outcome, milliseconds: 1 }] });
};

test.each([
  ['TAP', 'ok 1 - fine\n', 'not ok 2 - wrong\n'],
  ['JUnit', '<testcase name="fine" />', '<testcase name="wrong"><failure message="no"/></testcase>'],
  [
    'JUnit with end tags',
    '<testcase name="fine">\n</testcase>\n',
    '<testcase name="wrong"><error/></testcase>',
  ],
])('a long report in %s keeps its failures, and not its passing tests', (_, passing, failing) => {
  const log = logOf(passing.repeat(200) + failing + passing.repeat(200));
  expect(log).toContain(failing);
  expect(log).not.toContain('fine');
  expect(logOf(passing + failing)).toContain('fine');
});
