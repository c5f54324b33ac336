import { type Bytes, withoutLineEnd } from '../bytes.js';
import type { Body } from '../parse/types.js';
import type { RepairCode } from '../repairs.js';
import { type Placement, refuseHunk, type Target } from './target.js';

/** The file's lines from `start` up to `end` give way to `added`. */
interface Edit {
  start: number;
  end: number;
  added: Bytes[];
  hunk: number;
}

export type NoteRepair = (code: RepairCode, hunk: number) => void;

/** The file after its hunks. Context always comes from the file, so it keeps its own bytes. */
export function splice(placements: Placement[], target: Target, note: NoteRepair): Bytes {
  const { lines } = target.search;
  const edits = placements.flatMap((placement, hunk) => editsOf(placement, hunk, target, note));
  edits.sort((a, b) => a.start - b.start || a.end - b.end);

  const pieces: Bytes[] = [];
  let previous: Edit | undefined;
  for (const edit of edits) {
    if (previous && (edit.start < previous.end || edit.end === previous.start)) {
      throw refuseHunk(
        'ambiguous',
        target.path,
        edit.hunk,
        `changes the same lines as hunk ${previous.hunk + 1}`,
      );
    }
    pieces.push(lines.between(previous?.end ?? 0, edit.start), edit.added.join(''));
    previous = edit;
  }
  pieces.push(lines.between(previous?.end ?? 0, lines.length));
  return withFileEnd(pieces.join(''), placements, target, note);
}

function editsOf(placement: Placement, hunk: number, target: Target, note: NoteRepair): Edit[] {
  const { body, start } = placement;
  const adapts = hasOtherLineEndings(placement, target);
  if (adapts) note('line_endings_matched', hunk);
  const edits: Edit[] = [];
  let at = start;
  let kept = 0;
  for (const mark of body.marks) {
    const text = body.after[mark === '-' ? kept : kept++] as Bytes;
    if (mark === ' ') {
      at++;
      continue;
    }
    if (edits.at(-1)?.end !== at) edits.push({ start: at, end: at, added: [], hunk });
    const edit = edits.at(-1) as Edit;
    if (mark === '-') edit.end = ++at;
    else edit.added.push(adapts ? withoutLineEnd(text) + lineEndNear(Math.max(start, at - 1), target) : text);
  }
  const last = edits.at(-1);
  // The file's last line has no ending of its own until a line comes after it.
  if (adapts && target.endsBare && last?.start === target.search.lines.length) {
    last.start--;
    last.added.unshift(
      withoutLineEnd(target.search.lines.get(last.start) as Bytes) + lineEndNear(last.start, target),
    );
  }
  return edits;
}

function endedLineCount({ search, endsBare }: Target): number {
  return search.lines.length - (endsBare ? 1 : 0);
}

function lineEndNear(line: number, target: Target): Bytes {
  return target.search.lines.get(Math.min(line, endedLineCount(target) - 1))?.endsWith('\r\n')
    ? '\r\n'
    : '\n';
}

/** A hunk that has both endings means them. */
function mixesLineEndings({ before, after, oldEndsBare, newEndsBare }: Body): boolean {
  const ended = before
    .slice(0, oldEndsBare ? -1 : undefined)
    .concat(after.slice(0, newEndsBare ? -1 : undefined));
  return ended.some((line) => line.endsWith('\r\n')) && ended.some((line) => !line.endsWith('\r\n'));
}

function hasOtherLineEndings({ body, start }: Placement, target: Target): boolean {
  if (mixesLineEndings(body)) return false;
  const comparable = body.before.slice(0, Math.max(0, endedLineCount(target) - start));
  if (comparable.length > 0) {
    return comparable.some(
      (line, offset) => line.endsWith('\r\n') !== (lineEndNear(start + offset, target) === '\r\n'),
    );
  }
  const amidCrlf = [0, start - 1, start].every((line) => lineEndNear(Math.max(0, line), target) === '\r\n');
  return amidCrlf && !body.after.some((line) => line.endsWith('\r\n')) && !target.isOrigin();
}

/** The file keeps its own kind of end unless a hunk that reaches the end says otherwise. */
function withFileEnd(text: Bytes, placements: Placement[], target: Target, note: NoteRepair): Bytes {
  const { lines } = target.search;
  let bareLine: Bytes | undefined;
  let keepsEnd = true;
  for (const [hunk, { body, start }] of placements.entries()) {
    const reachesEnd = start + body.before.length === lines.length;
    const oldEndDiffers = body.oldEndsBare !== (reachesEnd && target.endsBare);
    if (oldEndDiffers || (body.newEndsBare && !reachesEnd)) note('end_of_file_matched', hunk);
    if (!reachesEnd || !(body.oldEndsBare || body.newEndsBare)) continue;
    keepsEnd = false;
    bareLine = body.newEndsBare ? body.after.at(-1) : undefined;
  }
  if (keepsEnd && target.endsBare) bareLine = lines.get(lines.length - 1);
  if (bareLine === undefined) return text;
  return bareLine.endsWith('\r\n') ? text.slice(0, -1) : withoutLineEnd(text);
}
