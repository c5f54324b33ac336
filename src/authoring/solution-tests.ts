// A test that is missing from a failed run may have been kept from running, or may be the solution's own: one
// inside a source file, or named after a value there. Only the solution could then have given it its name.
import { posix } from 'node:path';
import { decodeText } from '../core/text.js';
import type { TestReport } from '../reports/read.js';
import type { Change, FileContent } from '../tree/files.js';
import type { Draft } from './draft.js';

/** Runners name an assertion that has no title with these. */
const RUNNERS_OWN_WORD =
  /^(?:should|be|not|(?:strictly|deeply|loosely)|equal|equivalent|truthy|falsy|throw|null|undefined|None|True|False)$/;

function wordsIn(text: string): string[] {
  return text.match(/[\p{L}_][\p{L}\p{N}_]+|\d{3,}/gu) ?? [];
}

function wordsOfFile(content: FileContent | null | undefined): string[] {
  return content ? wordsIn(decodeText(content.bytes)) : [];
}

/** Those of some tests whose title has a word that the solution brings, and that no test file or other test has. */
export function namesFromSolution(
  names: string[],
  { subject, hidden, document }: Draft,
  solution: Change[],
  untouched: TestReport[],
): string[] {
  if (names.length === 0) return [];
  const brought = new Set(
    solution.flatMap(({ path, content }) => [
      ...wordsOfFile(content),
      ...(subject.modeOf(path) ? [] : wordsIn(posix.parse(path).name)),
    ]),
  );
  const forget = (words: string[]): void => {
    for (const word of words) brought.delete(word);
  };
  for (const { path } of solution) forget(wordsOfFile(subject.read(path)));
  for (const path of new Set([...(hidden?.paths() ?? []), ...document.watched]))
    forget([...wordsIn(path), ...wordsOfFile(hidden?.read(path) ?? subject.read(path))]);
  for (const { results } of untouched) for (const name of results.keys()) forget(wordsIn(name));
  const testFiles = [...(hidden?.paths() ?? []), ...document.watched].map(
    (path) => hidden?.read(path) ?? subject.read(path),
  );
  const isBrought = (text: string): boolean =>
    solution.some(
      ({ path, content }) => content?.bytes.includes(text) && !subject.read(path)?.bytes.includes(text),
    ) && !testFiles.some((file) => file?.bytes.includes(text));
  // A parameter's id may be a value of the source, with no new word in it.
  const isNamedByValue = (name: string): boolean => isBrought(/\[(.{4,})\]$/.exec(name)?.[1] ?? '');
  return names.filter(
    (name) =>
      isNamedByValue(name) || wordsIn(name).some((word) => brought.has(word) && !RUNNERS_OWN_WORD.test(word)),
  );
}
