import type { Change, TreeView } from '../tree/files.js';
import { type Bytes, splitLines, toBuffer, toBytes } from '../tree/patch/bytes.js';
import { diffLines } from '../tree/patch/line-diff.js';

/** One run of lines that a change replaces. */
export interface Hunk {
  /** In the changed file, counting from 1. */
  line: number;
  added: string[];
  /** The changed file with this hunk left out. */
  undone(): Buffer;
}

export function hunksOf({ path, content }: Change, subject: TreeView): Hunk[] {
  const linesOf = (bytes: Buffer = Buffer.alloc(0)): Bytes[] => splitLines(toBytes(bytes));
  const [before, after] = [linesOf(subject.read(path)?.bytes), linesOf(content?.bytes)];
  return diffLines(before, after).map(({ oldStart, oldEnd, newStart, newEnd }) => ({
    line: newStart + 1,
    added: after.slice(newStart, newEnd).map((line) => toBuffer(line).toString()),
    undone: () =>
      toBuffer(
        [...after.slice(0, newStart), ...before.slice(oldStart, oldEnd), ...after.slice(newEnd)].join(''),
      ),
  }));
}

/** The line of a place in a text, counting from 1. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Whether a place in a changed file's text lies in a line that one of some hunks adds. */
export function addedBy(hunks: Hunk[], text: string): (offset: number) => boolean {
  const starts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const ranges = hunks.map(({ line, added }) => [
    starts[line - 1] ?? 0,
    starts[line - 1 + added.length] ?? text.length,
  ]);
  return (offset) => ranges.some(([start = 0, end = 0]) => start <= offset && offset < end);
}
