import type { Bytes } from '../bytes.js';
import { PatchRefusal, quoteLine } from '../refusal.js';
import { readBody } from './body.js';
import { startsHeader, startsHeadlessFields } from './header.js';
import { nameOneFile } from './labels.js';
import {
  couldBeProse,
  isAfterthought,
  isBinaryStub,
  isBlank,
  isChange,
  isClosingFence,
  isEmpty,
  isFence,
  isGitSignature,
  isHunkHeader,
  isHunkLine,
  isLabelPair,
  isNoNewlineMark,
  isSignatureRule,
  isToolNote,
  malformed,
  startsCommit,
} from './syntax.js';
import type { Hunk, Mark } from './types.js';

type Range = Hunk['range'];

/** What the lines around a hunk have shown. */
interface Surroundings {
  crlf: boolean;
  inMail: boolean;
}

const RANGE = /^@@ *-(\d{1,15})(?:, ?(\d{1,15}))? +\+(\d{1,15})(?:, ?(\d{1,15}))?(?: *@@|\s*$)/;

export function readRange(header: Bytes): Range {
  const match = RANGE.exec(header);
  if (!match) return undefined;
  const [oldStart, oldCount, newStart, newCount] = match.slice(1).map((digits) => Number(digits ?? 1));
  return { oldStart, oldCount, newStart, newCount } as Range;
}

/**
 * Reads the hunk whose lines begin at `start`. Its header's counts are a hint: the hunk runs to the last line
 * that is plainly a change, wherever the counts end.
 */
export function readHunk(
  lines: Bytes[],
  start: number,
  range: Range,
  around: Surroundings,
): { hunk: Hunk; end: number } {
  const counted = range && countedEnd(lines, start, range);
  const limit = nextBoundary(lines, counted ?? start, around.inMail);
  const read = (end: number) => readBody(lines, start, end, range, around.crlf);

  const changesEnd = plainChangesEnd(lines, counted ?? start, limit, counted === undefined);
  const obeysCounts = changesEnd === counted;
  const contextEnd = trailingContextEnd(lines, changesEnd, limit, !obeysCounts);
  const end = obeysCounts ? changesEnd : withoutTrailingBlanks(lines, changesEnd, contextEnd);
  const hunk: Hunk = { range, bodies: [read(end)] };
  if (obeysCounts) {
    // Counts that are a little off can take in a blank line that only ends the hunk, or leave out context.
    const trimmed = withoutTrailingBlanks(lines, start, end);
    const extended = withoutTrailingBlanks(lines, end, contextEnd);
    const [body] = hunk.bodies;
    const endsInChange = body.marks.at(-1) !== ' ' && !body.oldEndsBare && !body.newEndsBare;
    if (extended > end && endsInChange && body.before.length > 0) hunk.bodies.unshift(read(extended));
    if (trimmed < end) hunk.bodies.push(read(trimmed));
  } else {
    assertNoMarkLost(lines, end, limit, hunk);
    if (end > changesEnd && isAfterthought(lines[end - 1])) hunk.bodies.push(read(end - 1));
  }

  const listEnd = lastWhere(end, runEnd(lines, end, limit), (at) => isChange(lines[at]));
  const [body] = hunk.bodies;
  if (listEnd > end && !body.newEndsBare && !body.oldEndsBare) {
    const items = lines.slice(end, listEnd);
    const marked = (mark: Mark) => items.filter((line) => line[0] === mark).map((line) => line.slice(1));
    hunk.list = { removed: marked('-'), added: marked('+'), body: read(listEnd) };
  }
  assertWhole(lines, limit);
  return { hunk, end: spareContextEnd(lines, end, contextEnd) };
}

/** Where the header's counts end the hunk, if its lines bear them out. */
function countedEnd(lines: Bytes[], start: number, range: NonNullable<Range>): number | undefined {
  let { oldCount, newCount } = range;
  let at = start;
  for (; oldCount > 0 || newCount > 0; at++) {
    const line = lines[at];
    if (line === undefined || !isHunkLine(line) || isGitSignature(lines, at)) return undefined;
    const isNextFile =
      isLabelPair(lines, at) && isHunkHeader(lines[at + 2]) && nameOneFile(line, lines[at + 1] as Bytes);
    if (isNextFile) return undefined;
    if (isNoNewlineMark(line)) continue;
    if (line[0] !== '+') oldCount--;
    if (line[0] !== '-') newCount--;
  }
  const endsInListItem = at > start + 2 && isEmpty(lines[at - 2]) && /^- \w/.test(lines[at - 1] as Bytes);
  if (oldCount < 0 || newCount < 0 || endsInListItem) return undefined;
  return isNoNewlineMark(lines[at]) ? at + 1 : at;
}

/** The first line that no hunk can run past. */
function nextBoundary(lines: Bytes[], start: number, inMail: boolean): number {
  for (let at = start; at < lines.length; at++) {
    const line = lines[at] as Bytes;
    if (line[0] === ' ' || line[0] === '+') continue;
    const isSignature =
      isGitSignature(lines, at) || (inMail && /^-- \r?\n/.test(line) && !isHunkLine(lines[at + 1]));
    if (isSignature || isHunkHeader(line) || isFence(line) || startsHeader(lines, at)) return at;
    if (isToolNote(line) || isBinaryStub(line) || startsCommit(line) || startsHeadlessFields(lines, at))
      return at;
    if (/^(?:<\/(?:patch|diff|answer|solution)>|\*\*\* |Subject: |EOF\r?\n)/.test(line)) return at;
  }
  return lines.length;
}

/** The end of the last change that cannot be prose, or `start` when there is none. */
function plainChangesEnd(lines: Bytes[], start: number, limit: number, uncounted: boolean): number {
  const run = runEnd(lines, start, limit);
  // Prose has no place between a hunk and the fence or the hunk that follows it.
  const enclosed = run === limit && (isClosingFence(lines[limit]) || isHunkHeader(lines[limit]));
  let end = start;
  let attached = true;
  let overran = uncounted;
  for (let at = start; at < limit; at++) {
    const line = lines[at] as Bytes;
    const isFirstChange = uncounted && end === start && at < run;
    const signs = isSignatureRule(line) && (!isHunkLine(lines[at + 1]) || isEmpty(lines[at + 1]));
    const goesOn = attached && !signs && (overran || line[0] === '+');
    if (isChange(line) && (enclosed || isFirstChange || goesOn || !couldBeProse(line))) {
      end = at + 1;
      attached = overran = true;
    } else if (isNoNewlineMark(line) && attached) end = at + 1;
    else if (isEmpty(line) || !isHunkLine(line)) attached = false;
  }
  return end;
}

/** Context goes on to the next line that could be a change. In a fence, so does text that lost its space. */
function trailingContextEnd(lines: Bytes[], start: number, limit: number, takesText: boolean): number {
  const fenced = takesText && isClosingFence(lines[limit]);
  let at = start;
  for (; at < limit && !isChange(lines[at]); at++) {
    const line = lines[at] as Bytes;
    if (!isHunkLine(line) && !(fenced && !line.startsWith('...') && !isEmpty(lines[at - 1]))) break;
  }
  return at;
}

/** Context past the counts changes nothing, but it is not text around the diff either. */
function spareContextEnd(lines: Bytes[], start: number, contextEnd: number): number {
  if (isHunkHeader(lines[contextEnd])) return contextEnd;
  let at = start;
  while (at < contextEnd && !isEmpty(lines[at])) at++;
  return at;
}

function runEnd(lines: Bytes[], start: number, limit: number): number {
  let at = start;
  while (at < limit && isHunkLine(lines[at])) at++;
  return at;
}

function lastWhere(start: number, end: number, test: (at: number) => boolean): number {
  let at = end;
  while (at > start && !test(at - 1)) at--;
  return at;
}

function withoutTrailingBlanks(lines: Bytes[], start: number, end: number): number {
  return lastWhere(start, end, (at) => !isBlank(lines[at] as Bytes));
}

/** Text right under a hunk that is short of added lines may be those lines. */
function assertNoMarkLost(lines: Bytes[], end: number, limit: number, { range, bodies: [body] }: Hunk): void {
  const line = lines[end];
  if (!range || end >= limit || isHunkLine(line) || !isChange(lines[end - 1])) return;
  if (range.newCount - body.after.length <= Math.max(0, range.oldCount - body.before.length)) return;
  const problem = `${quoteLine(line as Bytes)}, may be an added line without its "+", or text after the hunk`;
  throw new PatchRefusal('ambiguous', `Line ${end + 1} of the patch, ${problem}.`);
}

/** A line of a file that lost its space can look like a boundary, and leave the rest of the hunk behind it. */
function assertWhole(lines: Bytes[], limit: number): void {
  const line = lines[limit] ?? '';
  if (isHunkHeader(line) || isChange(line) || startsCommit(line) || limit === lines.length) return;
  if (
    startsHeader(lines, limit) ||
    startsHeadlessFields(lines, limit) ||
    /^(?:```|~~~) ?(?:diff|patch)/.test(line)
  )
    return;
  if (isFence(line) && !isHunkLine(lines[limit - 1])) return;
  const next = nextBoundary(lines, limit + 1, true);
  for (let at = limit + 1; at < next && !isEmpty(lines[at]); at++) {
    if (isChange(lines[at]) && !couldBeProse(lines[at] as Bytes)) {
      throw malformed(at, `is a change, but line ${limit + 1} cuts it off from its hunk`);
    }
  }
}
