import { BYTE_ORDER_MARK, type Bytes, toBuffer, toBytes } from '../bytes.js';
import { isBlob } from '../git-objects.js';
import type { Budget } from '../limits.js';
import { isEmpty } from '../parse/syntax.js';
import type { Body, Hunk, Section } from '../parse/types.js';
import { quoteLine } from '../refusal.js';
import type { RepairLog } from '../repairs.js';
import { FileLines } from './file-lines.js';
import { placeAsGit } from './git-placement.js';
import { LineSearch } from './search.js';
import { type NoteRepair, splice } from './splice.js';
import { type Placement, refuseHunk, type Target } from './target.js';
import { changesSomething, placeTolerantly } from './tolerant-placement.js';

/** A file's bytes after all of a section's hunks. */
export function applyHunks(
  section: Section,
  path: string,
  old: Buffer,
  budget: Budget,
  repairs: RepairLog,
): Buffer {
  const note: NoteRepair = (code, hunk) => repairs.add(code, path, hunk + 1);
  const text = toBytes(old);
  const mark = overlooksByteOrderMark(section.hunks, text) ? BYTE_ORDER_MARK : '';
  if (mark) repairs.add('byte_order_mark_kept', path);
  const endsBare = text !== '' && !text.endsWith('\n');
  const ended = text.slice(mark.length) + (endsBare ? '\n' : '');
  const lines = new FileLines(ended, budget.countLines('fileLines', ended));
  let isOrigin: boolean | undefined;
  const target: Target = {
    path,
    endsBare,
    search: new LineSearch(lines, budget),
    isOrigin: () => (isOrigin ??= isBlob(section.oldId, old)),
  };

  const hunks = section.hunks.map((hunk, index) => settle(hunk, index, target));
  const placements =
    placeAsGit(hunks, target, 'exact') ??
    placeAsGit(hunks, target, 'lineEndings') ??
    placeTolerantly(hunks, target);
  for (const [index, placement] of placements.entries())
    notePlacement(placement, hunks[index] as Hunk, index, note);
  const result = splice(placements, target, note);
  return toBuffer(result === '' ? '' : mark + result);
}

/** Nobody sees a file's byte order mark, so a hunk for its first line tends to lack it. */
function overlooksByteOrderMark(hunks: Hunk[], text: Bytes): boolean {
  if (!text.startsWith(BYTE_ORDER_MARK)) return false;
  const hasMark = (line: Bytes) => line.startsWith(BYTE_ORDER_MARK);
  if (hunks.some(({ bodies: [body] }) => body.before.some(hasMark) || body.after.some(hasMark))) return false;
  return hunks.some(({ range, bodies }) => (range?.oldStart ?? 1) <= 1 && bodies[0].before.length > 0);
}

/** Decides what only the file can decide about a hunk's lines. */
function settle(hunk: Hunk, index: number, target: Target): Hunk {
  const { range, list } = hunk;
  const { search } = target;
  if (list?.removed.some((line) => search.placesOf(line, 'trailingSpace', 1).length > 0)) {
    return { range, bodies: [list.body] };
  }
  const addition = list?.added[0];
  if (list && addition) {
    const fits =
      search.lines.length === 0 ||
      !search.find(list.body.before, 'trailingSpace', (start) => start).next().done;
    const problem = `is followed by ${quoteLine(`+${addition}`)}, which may be part of it or a list item`;
    if (fits) throw refuseHunk('ambiguous', target.path, index, problem);
  }
  return search.lines.length === 0 ? { range, bodies: [withBlanksAdded(hunk, index, target)] } : hunk;
}

/** A new file has no context, so an empty line in its hunk is one that lost its plus sign. */
function withBlanksAdded({ range, bodies }: Hunk, index: number, target: Target): Body {
  const body = bodies.at(-1) as Body;
  const isBlankContext = body.before.every(isEmpty) && !body.marks.includes('-');
  if (body.before.length === 0 || !isBlankContext) return body;
  if (range?.newCount === body.after.length - body.before.length) {
    throw refuseHunk(
      'ambiguous',
      target.path,
      index,
      'has empty lines without a "+" that its header does not count',
    );
  }
  const counted = range?.newCount === body.after.length;
  return {
    ...body,
    before: [],
    marks: body.marks.map(() => '+'),
    counted,
    unmarked: true,
  };
}

function notePlacement(
  { body, start, likeness }: Placement,
  { range }: Hunk,
  index: number,
  note: NoteRepair,
): void {
  if (!changesSomething(body)) {
    note('empty_hunk_skipped', index);
    return;
  }
  if (!range) note('hunk_located', index);
  else {
    if (!body.counted) note('hunk_recounted', index);
    if (range.oldStart !== (body.before.length > 0 ? start + 1 : start)) note('hunk_moved', index);
  }
  if (body.unmarked) note('line_mark_restored', index);
  if (likeness === 'trailingSpace') note('trailing_space_ignored', index);
}
