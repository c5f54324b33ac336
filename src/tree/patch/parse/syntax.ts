import { type Bytes, withoutLineEnd, withoutTrailingSpace } from '../bytes.js';
import { PatchRefusal } from '../refusal.js';

export const NO_FILE = '/dev/null';

export function malformed(index: number, problem: string): PatchRefusal {
  return new PatchRefusal('malformed', `Line ${index + 1} of the patch ${problem}.`);
}

export function isEmpty(line: Bytes = ''): boolean {
  return line === '\n' || line === '\r\n';
}

export function isBlank(line: Bytes): boolean {
  return withoutTrailingSpace(line) === '';
}

export function isChange(line: Bytes = ''): boolean {
  return line[0] === '+' || line[0] === '-';
}

export function isNoNewlineMark(line: Bytes = ''): boolean {
  return line.startsWith('\\ ') || line.startsWith('\\No newline');
}

export function isHunkLine(line: Bytes = ''): boolean {
  return line[0] === ' ' || isChange(line) || isEmpty(line) || isNoNewlineMark(line);
}

/** Prose starts with + or - too: a bullet, a rule, an arrow, a flag, "+1", a signature. */
export function couldBeProse(line: Bytes): boolean {
  return (
    isSignatureRule(line) ||
    /^(?:[-+] (?!\*[ /\r\n])[^ \t\r\n]|-{3,}(?: |\r?\n)|--[a-z]|-> |[-+]\d+ [a-z])/.test(line)
  );
}

/** An ellipsis, perhaps in a comment, or a fence that got a space: it ends a hunk, unless the file has it too. */
export function isAfterthought(line: Bytes = ''): boolean {
  return /^[ \t]{0,80}(?:(?:# ?|\/\/ ?)?\.\.\.|```\r?\n)/.test(line);
}

export function isHunkHeader(line: Bytes = ''): boolean {
  return line.startsWith('@@');
}

export function isFence(line: Bytes = ''): boolean {
  return line.startsWith('```') || line.startsWith('~~~');
}

export function isClosingFence(line: Bytes = ''): boolean {
  return /^(?:`{3,}|~{3,})[ \t]*\r?\n/.test(line);
}

/** The first line of a commit in `git format-patch` or `git log` output. */
export function startsCommit(line: Bytes = ''): boolean {
  return /^(?:(?:From|commit) [0-9a-f]{40}|From \w{1,40} Mon Sep 17 )/.test(line);
}

export function isBinaryStub(line: Bytes = ''): boolean {
  return /^(?:Binary files|Files) /.test(line) && withoutLineEnd(line).endsWith(' differ');
}

/** What diff, Subversion and their kin print between files. */
export function isToolNote(line: Bytes): boolean {
  return /^(?:diff -|Index: |={20}|Only in |index [0-9a-f]+\.\.)/.test(line);
}

/** A `---` line and a `+++` line. They may as well remove "-- …" and add "++ …". */
export function isLabelPair(lines: Bytes[], at: number): boolean {
  return /^---[ \t]/.test(lines[at] ?? '') && /^\+\+\+[ \t]/.test(lines[at + 1] ?? '');
}

export function isSignatureRule(line: Bytes = ''): boolean {
  return /^-- ?\r?\n/.test(line);
}

/** The line that ends a mail, with git's version under it. */
export function isGitSignature(lines: Bytes[], at: number): boolean {
  return isSignatureRule(lines[at]) && /^\d+\.\d+/.test(lines[at + 1] ?? '');
}
