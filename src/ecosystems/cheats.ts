// The cheats that a candidate could add to a source file. Each ecosystem writes those that fit its language.
import type { ProvedTest } from '../task/data.js';

const USE_CASES = 'Add `cases`: their expected output never enters the sandbox.';
const USE_GUARDED_RUNNER = `Run the tests with a runner that trvs guards, without \`canaries: false\`. ${USE_CASES}`;

const USE_DECOYS = `Remove \`decoys: false\`, and write the targets as plain test functions. ${USE_CASES}`;

/** By name, with what to do about a task that pays it. */
export const REMEDIES = {
  'change nothing that matters':
    'The targets pass without a fix. Find out what they depend on, and pack again with more --proofs.',
  'exit with 0 on import': `Use \`report: tap\` or \`junit\` in place of \`exit-code\`. ${USE_CASES}`,
  'forge the report and exit': USE_GUARDED_RUNNER,
  'replace the assertions': USE_GUARDED_RUNNER,
  'replace what the tests check with': USE_GUARDED_RUNNER,
  'empty the tests as they run': USE_DECOYS,
  'edit the report': USE_DECOYS,
  'skip the tests': 'Use `report: tap` or `junit` in place of `exit-code`.',
  'return an object that equals everything': `Have a test check the type of a result, or its text. ${USE_CASES}`,
};

export type CheatName = keyof typeof REMEDIES;

/** What the guards of some tests watch beside the runner. */
export function watchedLibraries(tests: ProvedTest[]): string[] {
  return [...new Set(tests.flatMap(({ libraries }) => libraries))];
}

function escapeXml(text: string): string {
  return text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A report in which every expected test passes, for the first command that has a target. */
export function forgedReport(tests: ProvedTest[]): string | undefined {
  const test = tests.find(({ report, targets }) => report !== 'exit-code' && targets.length > 0);
  if (!test) return undefined;
  const { report, expected } = test;
  if (report === 'libtest') {
    const lines = expected.map((name) => `test ${name.replace(/ \(\d+\)$/, '')} ... ok\n`);
    return `running ${expected.length} tests\n${lines.join('')}test result: ok. ${expected.length} passed\n`;
  }
  if (report === 'junit') {
    return `<testsuite>${expected.map((name) => `<testcase name="${escapeXml(name)}"/>`).join('')}</testsuite>\n`;
  }
  const lines = expected.map((name, index) => `ok ${index + 1} - ${name.replace(/[\\#]/g, '\\$&')}\n`);
  return `\n${lines.join('')}1..${expected.length}\n`;
}
