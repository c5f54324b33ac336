import { KiB } from '../core/sizes.js';
import { keepEnds, shellWord } from '../core/text.js';
import type { Job, JobResult } from '../execution/executor.js';

const MAX_LOG_CHARACTERS = 48 * KiB;
const MAX_READ_BYTES = 512 * KiB;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour starts with ESC
const COLOUR = /\x1b\[[\d;]{0,20}m/g;
const MAX_KEPT_WHOLE = 2 * KiB;
// What TAP says of a passing test, with its details, and what JUnit does.
const PASSING_TEST =
  /^(?: *# Subtest: .*\n)?( *)ok \d+.*\n(?:\1 {2}---\n(?:\1 {2}\w.*\n){0,3}\1 {2}\.\.\.\n)?|<testcase [^<]{0,2000}?(?:\/>|>\s*<\/testcase>)\s*/gm;

function excerpt(bytes: Buffer | null): string {
  if (!bytes) return '';
  const ends =
    bytes.length > 2 * MAX_READ_BYTES
      ? [bytes.subarray(0, MAX_READ_BYTES), bytes.subarray(-MAX_READ_BYTES)]
      : [bytes];
  const whole = ends.join('\n[…]\n').replace(COLOUR, '');
  // Passing tests would be most of an episode, and would push its failures to where the cut falls.
  const text = whole.length > MAX_KEPT_WHOLE ? whole.replace(PASSING_TEST, '') : whole;
  const note = text === whole ? '' : '[passing tests left out]\n';
  return `${note}${keepEnds(text, MAX_LOG_CHARACTERS / 2)}${text.endsWith('\n') || text === '' ? '' : '\n'}`;
}

/** A bounded account of a job's output, for people. */
export function testLog({ commands }: Job, { outcomes }: JobResult): string {
  const sections = outcomes.map(({ stdout, stderr, collected, exitCode, limit, milliseconds }, index) => {
    const line = keepEnds(commands[index]?.run.map(shellWord).join(' ') ?? '', KiB);
    const end = limit ? `stopped at the ${limit} limit` : `exit ${exitCode}`;
    const labelled = (label: string, bytes: Buffer | null): string =>
      bytes?.length ? `[${label}]\n${excerpt(bytes)}` : '';
    return `$ ${line}\n${excerpt(stdout)}${labelled('stderr', stderr)}${labelled('report', collected)}[${end}, ${milliseconds} ms]\n`;
  });
  return keepEnds(sections.join('\n'), MAX_LOG_CHARACTERS);
}
