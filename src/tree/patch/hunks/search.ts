import { type Bytes, keyOf, withLineFeed, withoutTrailingSpace } from '../bytes.js';
import type { Budget } from '../limits.js';
import type { Hunk } from '../parse/types.js';

/** Ways to compare lines, the strictest first. */
const NORMAL_FORMS = {
  exact: (line: Bytes) => line,
  lineEndings: withLineFeed,
  trailingSpace: withoutTrailingSpace,
};

export type Likeness = keyof typeof NORMAL_FORMS;
export const LIKENESSES = Object.keys(NORMAL_FORMS) as Likeness[];

/** Where the hunks' lines occur in the file. Lines that no hunk has get the id -1. */
interface Index {
  idOf: Map<string, number>;
  ids: Int32Array;
  places: number[][];
}

const STEPS_PER_INDEXED_LINE = 10;

/** Finds runs of lines in a file. A hunk at its stated line never pays for the index. */
export class LineSearch {
  private readonly indexes: Partial<Record<Likeness, Index>> = {};

  constructor(
    readonly lines: Bytes[],
    private readonly hunks: Hunk[],
    readonly budget: Budget,
  ) {}

  isAlike(line: Bytes, at: number, likeness: Likeness): boolean {
    const own = this.lines[at];
    if (own === undefined) return false;
    this.budget.spend('steps', 1 + (own.length >> (likeness === 'trailingSpace' ? 1 : 6)));
    return own === line || NORMAL_FORMS[likeness](own) === NORMAL_FORMS[likeness](line);
  }

  fitsAt(run: Bytes[], start: number, likeness: Likeness): boolean {
    if (start < 0 || start + run.length > this.lines.length) return false;
    return run.every((line, offset) => this.isAlike(line, start + offset, likeness));
  }

  placesOf(line: Bytes, likeness: Likeness): number[] {
    const { idOf, places } = this.index(likeness);
    return places[idOf.get(keyOf(NORMAL_FORMS[likeness](line))) ?? -1] ?? [];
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
    const { idOf, ids, places } = this.index(likeness);
    const wanted = run.map((line) => idOf.get(keyOf(NORMAL_FORMS[likeness](line))) as number);
    const placesAt = (offset: number) => places[wanted[offset] as number] as number[];
    const rarest = wanted.reduce(
      (best, _, offset) => (placesAt(offset).length < placesAt(best).length ? offset : best),
      0,
    );
    const anchors = placesAt(rarest);
    const startOf = (index: number) => (anchors[index] as number) - rarest;

    let ahead = firstWhere(anchors.length, (index) => distanceTo(startOf(index)) >= 0);
    let behind = ahead - 1;
    while (behind >= 0 || ahead < anchors.length) {
      const goAhead =
        behind < 0 || (ahead < anchors.length && distanceTo(startOf(ahead)) <= -distanceTo(startOf(behind)));
      const start = startOf(goAhead ? ahead++ : behind--);
      let matched = 0;
      while (matched < wanted.length && ids[start + matched] === wanted[matched]) matched++;
      this.budget.spend('steps', 4 + matched);
      if (matched === wanted.length) yield start;
    }
  }

  private index(likeness: Likeness): Index {
    this.indexes[likeness] ??= this.buildIndex(likeness);
    return this.indexes[likeness];
  }

  private buildIndex(likeness: Likeness): Index {
    const normalForm = NORMAL_FORMS[likeness];
    const bodies = this.hunks.flatMap(({ bodies, list }) => (list ? [...bodies, list.body] : bodies));
    const hasCrlf = (lines: Bytes[]) => lines.some((line) => line.endsWith('\r\n'));
    if (likeness === 'lineEndings' && !hasCrlf(this.lines) && !bodies.some(({ before }) => hasCrlf(before))) {
      return this.index('exact');
    }
    const lineCount = bodies.reduce((sum, { before }) => sum + before.length, this.lines.length);
    this.budget.spend('steps', STEPS_PER_INDEXED_LINE * lineCount);
    const idOf = new Map<string, number>();
    const places: number[][] = [];
    for (const { before } of bodies) {
      for (const line of before) {
        const key = keyOf(normalForm(line));
        if (!idOf.has(key)) idOf.set(key, places.push([]) - 1);
      }
    }
    const ids = new Int32Array(this.lines.length);
    this.lines.forEach((line, at) => {
      const id = idOf.get(keyOf(normalForm(line))) ?? -1;
      ids[at] = id;
      if (id !== -1) places[id]?.push(at);
    });
    return { idOf, ids, places };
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
