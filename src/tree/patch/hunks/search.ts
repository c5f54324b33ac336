import type { Bytes } from '../bytes.js';
import type { Budget } from '../limits.js';
import type { FileLines } from './file-lines.js';
import { type Likeness, LineIndex, SIGNIFICANT_END } from './line-index.js';

const STEPS_PER_INDEXED_LINE = 3;

/** Finds runs of lines in a file. A hunk at its stated line never pays for the index. */
export class LineSearch {
  private readonly indexes: Partial<Record<Likeness, LineIndex>> = {};

  constructor(
    readonly lines: FileLines,
    readonly budget: Budget,
  ) {}

  isAlike(line: Bytes, at: number, likeness: Likeness): boolean {
    const own = this.lines.get(at);
    if (own === undefined) return false;
    const longer = Math.max(own.length, line.length);
    this.budget.spend('steps', 1 + (likeness === 'trailingSpace' ? longer >> 2 : own.length >> 6));
    if (own === line || likeness === 'exact') return own === line;
    const end = SIGNIFICANT_END[likeness](own, 0, own.length);
    return end === SIGNIFICANT_END[likeness](line, 0, line.length) && line.startsWith(own.slice(0, end));
  }

  fitsAt(run: Bytes[], start: number, likeness: Likeness): boolean {
    if (start < 0 || start + run.length > this.lines.length) return false;
    return run.every((line, offset) => this.isAlike(line, start + offset, likeness));
  }

  /** The first places of a line, up to `most` of them. */
  placesOf(line: Bytes, likeness: Likeness, most: number): number[] {
    const places: number[] = [];
    for (const place of this.find([line], likeness, (start) => start)) if (places.push(place) === most) break;
    return places;
  }

  /**
   * Every start of a run, the nearest first and the later one of two that are equally near. `distanceTo` is
   * negative before the wanted place, and never falls as the start grows.
   */
  *find(
    run: Bytes[],
    likeness: Likeness,
    distanceTo: (start: number) => number,
  ): Generator<number, undefined> {
    if (run.length === 0 || run.length > this.lines.length) return;
    const index = this.index(likeness);
    const wanted: number[] = [];
    let [rarest, fewest] = [0, Infinity];
    for (const line of run) {
      const hash = index.hashOf(line);
      const size = index.groupSize(hash);
      if (size === 0) return;
      if (size < fewest) [rarest, fewest] = [wanted.length, size];
      wanted.push(hash);
    }
    const anchors = index.groupOf(wanted[rarest] as number);
    const startOf = (anchor: number) => (anchors[anchor] as number) - rarest;

    let ahead = firstWhere(anchors.length, (anchor) => distanceTo(startOf(anchor)) >= 0);
    let behind = ahead - 1;
    while (behind >= 0 || ahead < anchors.length) {
      const goAhead =
        behind < 0 || (ahead < anchors.length && distanceTo(startOf(ahead)) <= -distanceTo(startOf(behind)));
      const start = startOf(goAhead ? ahead++ : behind--);
      let matched = 0;
      while (matched < wanted.length && index.hashes[start + matched] === wanted[matched]) matched++;
      this.budget.spend('steps', 4 + matched);
      if (matched === wanted.length && this.fitsAt(run, start, likeness)) yield start;
    }
  }

  private index(likeness: Likeness): LineIndex {
    if (!this.indexes[likeness]) this.budget.spend('steps', STEPS_PER_INDEXED_LINE * this.lines.length);
    this.indexes[likeness] ??= new LineIndex(this.lines, likeness);
    return this.indexes[likeness];
  }
}

function firstWhere(length: number, test: (index: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
