import type { Body, Hunk } from '../parse/types.js';
import type { Likeness } from './line-index.js';
import type { Placement, Target } from './target.js';

/**
 * Places hunks as `git apply` does, or gives undefined where it would refuse. Hunks with no context are left
 * out: without `--unidiff-zero`, git moves them to the end of the file.
 */
export function placeAsGit(hunks: Hunk[], target: Target, likeness: Likeness): Placement[] | undefined {
  const progress = new Progress(target.search.lines.length);
  const placements: Placement[] = [];
  for (const { range, bodies } of hunks) {
    const body = bodies.find(({ counted }) => counted);
    const hasContext = body?.marks.includes(' ');
    if (!range || !body || !hasContext) return undefined;
    const start = findStart(body, range, target, likeness, progress);
    if (start === undefined) return undefined;
    progress.record(body, start);
    placements.push({ body, start, likeness });
  }
  return placements;
}

function findStart(
  body: Body,
  range: NonNullable<Hunk['range']>,
  target: Target,
  likeness: Likeness,
  progress: Progress,
): number | undefined {
  const { search } = target;
  const last = search.lines.length - body.before.length;
  const isUsable = (start: number) => {
    search.budget.spend('steps', body.before.length);
    const endsAgree = start === last ? body.oldEndsBare || !target.endsBare : !body.oldEndsBare;
    return endsAgree && progress.isUntouched(start, body.before.length);
  };
  const fits = (start: number) => search.fitsAt(body.before, start, likeness) && isUsable(start);

  // A hunk for line 1 must start the file, and one with no context after it must end it.
  const endsFile = body.marks.at(-1) !== ' ';
  if (range.oldStart <= 1) return fits(0) && (!endsFile || last === 0) ? 0 : undefined;
  if (endsFile) return fits(last) ? last : undefined;

  // Git looks outwards from the new line number, in the file as earlier hunks left it.
  const wanted = Math.max(0, range.newStart - 1);
  const distanceTo = (start: number) => progress.lineNow(start) - wanted;
  if (fits(range.oldStart - 1) && distanceTo(range.oldStart - 1) === 0) return range.oldStart - 1;
  for (const start of search.find(body.before, likeness, distanceTo)) if (isUsable(start)) return start;
  return undefined;
}

/** Which lines earlier hunks cover, and how far they have shifted the others (a Fenwick tree). */
class Progress {
  private readonly touched: Uint8Array;
  private readonly shifts: Int32Array;

  constructor(lineCount: number) {
    this.touched = new Uint8Array(lineCount);
    this.shifts = new Int32Array(lineCount + 2);
  }

  isUntouched(start: number, length: number): boolean {
    return !this.touched.subarray(start, start + length).includes(1);
  }

  lineNow(line: number): number {
    let now = line;
    for (let node = line + 1; node > 0; node -= node & -node) now += this.shifts[node] as number;
    return now;
  }

  record(body: Body, start: number): void {
    this.touched.fill(1, start, start + body.before.length);
    let line = start;
    for (const mark of body.marks) {
      if (mark !== '+') line++;
      if (mark !== ' ') this.shiftFrom(line, mark === '+' ? 1 : -1);
    }
  }

  private shiftFrom(line: number, by: number): void {
    const { shifts } = this;
    for (let node = line + 1; node < shifts.length; node += node & -node)
      shifts[node] = (shifts[node] as number) + by;
  }
}
