import type { Bytes } from '../bytes.js';
import type { Body, Hunk, Mark } from '../parse/types.js';
import { LIKENESSES, type Likeness } from './line-index.js';
import { describeMismatch } from './mismatch.js';
import { type Placement, refuseHunk, type Target } from './target.js';

/** Places hunks that git would not take, each where only one place can be meant. */
export function placeTolerantly(hunks: Hunk[], target: Target): Placement[] {
  let growth = 0;
  return hunks.map((hunk, index) => {
    const placement = place(hunk, index, growth, target);
    if (isAlreadyApplied(placement, hunk, target)) throw alreadyApplied(target, index);
    growth += placement.body.after.length - placement.body.before.length;
    return placement;
  });
}

export function changesSomething(body: Body): boolean {
  return body.marks.some((mark) => mark !== ' ');
}

function place(hunk: Hunk, index: number, growth: number, target: Target): Placement {
  const { search } = target;
  const stated = hunk.range && Math.max(0, hunk.range.oldStart - 1);
  const readings = hunk.bodies.filter((body) => body.before.length > 0);
  const placement =
    placeAny(readings, stated, index, target) ??
    placeAny(readings.flatMap(withContextAsWritten), stated, index, target);
  if (placement) return placement;

  const body = hunk.bodies.at(-1) as Body;
  if (body.before.length === 0 && (readings.length === 0 || search.lines.length === 0)) {
    return { body, start: insertionPoint(hunk, body, index, growth, target), likeness: 'lineEndings' };
  }
  if (hasResultAt(stated ?? 0, body, target)) throw alreadyApplied(target, index);
  const mismatch = describeMismatch((readings.at(-1) ?? body).before, stated ?? 0, search);
  throw refuseHunk('context_mismatch', target.path, index, `does not match the file: ${mismatch}`);
}

function placeAny(
  bodies: Body[],
  stated: number | undefined,
  index: number,
  target: Target,
): Placement | undefined {
  for (const body of bodies) {
    const likeness = LIKENESSES.find(
      (each) => stated !== undefined && target.search.fitsAt(body.before, stated, each),
    );
    if (likeness) return { body, start: stated as number, likeness };
  }
  for (const body of bodies) {
    for (const likeness of LIKENESSES) {
      const start = findOnlyStart(body, likeness, stated, index, target);
      if (start !== undefined) return { body, start, likeness };
    }
  }
  return undefined;
}

/**
 * Indented context that lost its mark was read one space short. It takes an indented removed line that matches
 * to show that the changed lines are not one space short as well.
 */
function withContextAsWritten(body: Body): Body[] {
  const [oldMarks, newMarks] = ['+', '-'].map((other) => body.marks.filter((mark) => mark !== other));
  const hasIndented = (mark: Mark) =>
    body.before.some((line, at) => oldMarks?.[at] === mark && line[0] === ' ');
  if (!hasIndented('-') || !hasIndented(' ')) return [];
  const restored = (lines: Bytes[], marks: Mark[] = []) =>
    lines.map((line, at) => (marks[at] === ' ' && line[0] === ' ' ? ` ${line}` : line));
  return [
    {
      ...body,
      before: restored(body.before, oldMarks),
      after: restored(body.after, newMarks),
      unmarked: true,
    },
  ];
}

function findOnlyStart(
  body: Body,
  likeness: Likeness,
  stated: number | undefined,
  index: number,
  target: Target,
): number | undefined {
  const { search } = target;
  const last = search.lines.length - body.before.length;
  if (body.oldEndsBare && search.fitsAt(body.before, last, likeness)) return last;
  const starts = search.find(body.before, likeness, (start) => start - (stated ?? 0));
  const nearest = starts.next().value;
  if (nearest === undefined || !changesSomething(body)) return nearest;
  const next = starts.next().value;
  if (next === undefined) return nearest;
  // Line 1 is what a model writes when it does not know, so it chooses nothing.
  if (stated && 2 * Math.abs(nearest - stated) <= Math.abs(next - stated)) return nearest;
  const places = `line ${Math.min(nearest, next) + 1} and at line ${Math.max(nearest, next) + 1}`;
  throw refuseHunk(
    'ambiguous',
    target.path,
    index,
    `fits at ${places}. Give its line number or more context`,
  );
}

/** With no old lines to look for, only the header can place a hunk, so its two numbers must agree. */
function insertionPoint({ range }: Hunk, body: Body, index: number, growth: number, target: Target): number {
  const end = target.search.lines.length;
  if (end === 0 || body.after.length === 0) return 0;
  if (range?.oldCount === 0) {
    if (range.oldStart >= end) return end;
    const gap = range.newStart - range.oldStart;
    if (gap === 1 + growth || gap === 1) return range.oldStart;
  }
  throw refuseHunk(
    'ambiguous',
    target.path,
    index,
    'has neither context nor line numbers that say where it goes',
  );
}

/** The context of an addition still fits after it was made, when it lies on one side only. */
function isAlreadyApplied({ body, start, likeness }: Placement, { range }: Hunk, target: Target): boolean {
  const { search } = target;
  const { before, after } = body;
  if (after.length === 0) return false;
  const leadingAdditions = Math.max(
    0,
    body.marks.findIndex((mark) => mark !== '+'),
  );
  const growsHere =
    after.length > before.length &&
    (search.fitsAt(after, start, likeness) || search.fitsAt(after, start - leadingAdditions, likeness));
  const isRewrite = after.length === before.length && after.some((line, offset) => line !== before[offset]);
  const spacingIsDone = isRewrite && search.fitsAt(after, start, 'exact');
  const stated = range && before.length > 0 ? Math.max(0, range.oldStart - 1) : start;
  const doneWhereStated = stated !== start && hasResultAt(stated, body, target);
  return (growsHere || spacingIsDone || doneWhereStated) && !target.isOrigin();
}

/** What such a hunk leaves is only context, which was there before as well. */
function removesAtEdge(body: Body): boolean {
  const isRemoval = !body.marks.includes('+');
  return isRemoval && (body.marks[0] === '-' || body.marks.at(-1) === '-');
}

function hasResultAt(start: number, body: Body, { search }: Target): boolean {
  return changesSomething(body) && !removesAtEdge(body) && search.fitsAt(body.after, start, 'lineEndings');
}

function alreadyApplied(target: Target, index: number): Error {
  return refuseHunk('already_applied', target.path, index, 'is already applied, or is written in reverse');
}
