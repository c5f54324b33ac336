import { type Bytes, withLineFeed } from '../bytes.js';
import { PatchRefusal } from '../refusal.js';
import { isChange, isEmpty, isNoNewlineMark, malformed } from './syntax.js';
import type { Body, Hunk, Mark } from './types.js';

/** Reads the lines from `start` up to `end` as a hunk's body. A line without a mark is context. */
export function readBody(
  lines: Bytes[],
  start: number,
  end: number,
  range: Hunk['range'],
  crlf: boolean,
): Body {
  const body: Body = {
    marks: [],
    before: [],
    after: [],
    oldEndsBare: false,
    newEndsBare: false,
    counted: false,
    unmarked: false,
  };
  for (let at = start; at < end; at++) {
    const line = crlf ? withLineFeed(lines[at] as Bytes) : (lines[at] as Bytes);
    if (isNoNewlineMark(line)) {
      markBareEnd(body, at);
      continue;
    }
    const hasMark = isChange(line) || line[0] === ' ';
    const mark = hasMark ? (line[0] as Mark) : ' ';
    const isPastEnd = (mark !== '+' && body.oldEndsBare) || (mark !== '-' && body.newEndsBare);
    if (isPastEnd && isEmpty(line)) continue;
    if (isPastEnd) {
      throw new PatchRefusal(
        'ambiguous',
        `Line ${at + 1} of the patch goes on after "No newline at end of file".`,
      );
    }
    const text = hasMark ? line.slice(1) : line;
    body.marks.push(mark);
    if (mark !== '+') body.before.push(text);
    if (mark !== '-') body.after.push(text);
    body.unmarked ||= !hasMark;
  }
  body.counted = range?.oldCount === body.before.length && range.newCount === body.after.length;
  return body;
}

function markBareEnd(body: Body, at: number): void {
  const mark = body.marks.at(-1);
  if (!mark) throw malformed(at, 'says "No newline" about no line');
  body.oldEndsBare ||= mark !== '+';
  body.newEndsBare ||= mark !== '-';
}
