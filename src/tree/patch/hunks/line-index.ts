import type { Bytes } from '../bytes.js';
import type { FileLines } from './file-lines.js';

const [TAB, LF, CR, SPACE] = [9, 10, 13, 32];

/** Ways to compare lines, the strictest first. Each says where the part of a line that counts ends. */
export const SIGNIFICANT_END = {
  exact: (_text: Bytes, _start: number, end: number) => end,
  lineEndings: (text: Bytes, start: number, end: number) =>
    end - (end - start > 1 && text.charCodeAt(end - 2) === CR ? 2 : 1),
  trailingSpace: (text: Bytes, start: number, end: number) => {
    let at = end;
    while (at > start && isSpace(text.charCodeAt(at - 1))) at--;
    return at;
  },
};

export type Likeness = keyof typeof SIGNIFICANT_END;
export const LIKENESSES = Object.keys(SIGNIFICANT_END) as Likeness[];

function isSpace(code: number): boolean {
  return code === LF || code === SPACE || code === CR || code === TAB;
}

/**
 * A file's line numbers, grouped by the hash of their lines. It only suggests places. The hash is fixed, so
 * that a replay counts the same steps, and lines that collide cost steps but never match.
 */
export class LineIndex {
  readonly hashes: Int32Array;
  private readonly significantEnd: (typeof SIGNIFICANT_END)[Likeness];
  private readonly mask: number;
  private readonly groupStarts: Int32Array;
  private readonly grouped: Int32Array;

  constructor(lines: FileLines, likeness: Likeness) {
    const { text, length } = lines;
    const mask = 2 ** (32 - Math.clz32(length >> 2)) - 1;
    const hashes = new Int32Array(length);
    const starts = new Int32Array(mask + 2);
    const grouped = new Int32Array(length);
    this.significantEnd = SIGNIFICANT_END[likeness];
    for (let line = 0; line < length; line++)
      hashes[line] = this.hashOf(text, lines.startOf(line), lines.startOf(line + 1));
    // A counting sort. Each group fills from its end, which leaves its start behind.
    for (let line = 0; line < length; line++) (starts[(hashes[line] as number) & mask] as number)++;
    for (let group = 1; group < starts.length; group++)
      (starts[group] as number) += starts[group - 1] as number;
    for (let line = length - 1; line >= 0; line--)
      grouped[--(starts[(hashes[line] as number) & mask] as number)] = line;
    [this.mask, this.hashes, this.groupStarts, this.grouped] = [mask, hashes, starts, grouped];
  }

  /** FNV-1a, with its high bits folded into the low ones that choose the group. */
  hashOf(text: Bytes, start = 0, end = text.length): number {
    let hash = 0x811c9dc5 | 0;
    for (let at = start, stop = this.significantEnd(text, start, end); at < stop; at++)
      hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
    return hash ^ (hash >>> 15);
  }

  groupSize(hash: number): number {
    const group = hash & this.mask;
    return (this.groupStarts[group + 1] as number) - (this.groupStarts[group] as number);
  }

  /** In order, every line that has this hash, and a few that have not. */
  groupOf(hash: number): Int32Array {
    const start = this.groupStarts[hash & this.mask] as number;
    return this.grouped.subarray(start, start + this.groupSize(hash));
  }
}
