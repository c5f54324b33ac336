// The source that a prompt quotes.
import { linesOf } from '../scoring/verifiers/finding.js';
import type { Passage } from '../task/document.js';
import type { Task } from '../task/task.js';

export interface Quote {
  title: string;
  text: string;
}

/** Files in the order of their best passage. A file's passages come in its own order, and neighbours are one. */
function joined(passages: Passage[]): Passage[] {
  const paths = [...new Set(passages.map(({ path }) => path))];
  const ordered = passages.toSorted(
    (a, b) => paths.indexOf(a.path) - paths.indexOf(b.path) || a.start_line - b.start_line,
  );
  const runs: Passage[] = [];
  for (const passage of ordered) {
    const last = runs.at(-1);
    if (last?.path === passage.path && last.end_line + 1 === passage.start_line)
      last.end_line = passage.end_line;
    else runs.push({ ...passage });
  }
  return runs;
}

/** The files that the author named, whole; or else the best passages that fit in `budget` characters. */
export function quotesOf({ subject, document }: Task, budget: number): Quote[] {
  const files = new Map<string, string[]>();
  const linesAt = (path: string): string[] => {
    if (!files.has(path)) files.set(path, linesOf(subject, path) ?? []);
    return files.get(path) as string[];
  };
  if (document.show.length > 0 || budget === 0)
    return document.show.map((path) => ({ title: path, text: linesAt(path).join('\n') }));

  const textOf = ({ path, start_line, end_line }: Passage): string =>
    linesAt(path)
      .slice(start_line - 1, end_line)
      .join('\n');
  let left = budget;
  const fitting = document.passages.filter((passage) => {
    const size = textOf(passage).length + 1;
    if (size > left) return false;
    left -= size;
    return true;
  });
  return joined(fitting).map((passage) => {
    const { path, start_line, end_line } = passage;
    const { length } = linesAt(path);
    const isWhole = start_line === 1 && end_line === length;
    return {
      title: isWhole ? path : `${path}, lines ${start_line} to ${end_line} of ${length}`,
      text: textOf(passage),
    };
  });
}
