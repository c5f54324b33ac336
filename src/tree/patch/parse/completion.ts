import { BYTE_ORDER_MARK, type Bytes, splitLines, withoutLineEnd, withoutTrailingSpace } from '../bytes.js';
import type { Budget } from '../limits.js';
import type { RepairLog } from '../repairs.js';
import {
  couldBeProse,
  isBlank,
  isChange,
  isClosingFence,
  isEmpty,
  isFence,
  isHunkHeader,
  isHunkLine,
  isLabelPair,
  startsCommit,
} from './syntax.js';

/** A patch's lines, each ending in a line feed, without the wrapping that a model or an editor added. */
export function unwrap(text: Bytes, budget: Budget, repairs: RepairLog): Bytes[] {
  const hasMark = text.startsWith(BYTE_ORDER_MARK);
  if (hasMark) repairs.add('byte_order_mark_removed');
  budget.countLines('patchLines', text);
  const lines = splitLines(withoutStopToken(hasMark ? text.slice(BYTE_ORDER_MARK.length) : text, repairs));
  if (!opensDiff(lines, 0) && !startsCommit(lines[0])) {
    blankReasoning(lines, repairs);
    trimFirstLine(lines, repairs);
    detachTags(lines, repairs);
    detachFence(lines);
  }
  endLastLine(lines, repairs);
  return lines;
}

const STOP_TOKEN = /<\|(?:im_end|endoftext|eot_id|end_of_text)\|>$|<end_of_turn>$/;

/** A decoder can leave the model's last token on the last line. A diff that is about the token has it twice. */
function withoutStopToken(text: Bytes, repairs: RepairLog): Bytes {
  const token = STOP_TOKEN.exec(text.slice(-20))?.[0];
  if (!token || text.indexOf(token) < text.length - token.length) return text;
  repairs.add('text_skipped');
  return text.slice(0, -token.length);
}

function opensDiff(lines: Bytes[], at: number, indent = ''): boolean {
  const [first = '', second = ''] = [lines[at], lines[at + 1]];
  if (!first.startsWith(indent) || !second.startsWith(indent)) return false;
  const pair = [first.slice(indent.length), second.slice(indent.length)];
  return first.startsWith('diff --git ', indent.length) || isLabelPair(pair, 0);
}

const END_OF_REASONING = /^<\/(?:think|thinking|reasoning)>|<\/(?:think|thinking|reasoning)>(?=\r?\n|```|<)/;

/** Diffs in a model's reasoning are drafts, provided that the answer has one. Line numbers stay as they are. */
function blankReasoning(lines: Bytes[], repairs: RepairLog): void {
  const end = lines.findLastIndex(
    (line) => !isHunkLine(line) && !isHunkHeader(line) && END_OF_REASONING.test(line),
  );
  const tag = END_OF_REASONING.exec(lines[end] ?? '');
  if (!tag) return;
  const rest = tag.input.slice(tag.index + tag[0].length);
  const answer = [rest, ...lines.slice(end + 1)];
  if (!answer.some((line) => /^[ \t>]*(?:<\w+>)?(?:diff --git|\+\+\+) /.test(line))) return;
  lines.fill('\n', 0, end)[end] = rest;
  repairs.add('reasoning_skipped');
}

/** Takes `<patch>` off the diff's first line, and `</patch>` off its last. */
function detachTags(lines: Bytes[], repairs: RepairLog): void {
  const open = new Set<string>();
  for (const [at, line] of lines.entries()) {
    if (opensDiff(lines, at)) break;
    const tag = /<([\w-]{1,40})(?: [\w-]{1,40}="[^"]{0,200}"){0,5}> ?(?=\r?\n|diff --git |--- )/.exec(line);
    if (!tag) continue;
    open.add(tag[1] as string);
    repairs.add('text_skipped');
    const rest = line.slice(tag.index + tag[0].length);
    if (!isEmpty(rest)) lines[at] = rest;
    if (opensDiff(lines, at)) break;
  }
  const closingTagOf = (line: Bytes) => /<\/([\w-]{1,40})>$/.exec(withoutTrailingSpace(line).slice(-43));
  const last = lines.findLastIndex((line) => open.has(closingTagOf(line)?.[1] ?? ''));
  const [line, next] = [lines[last], lines[last + 1]];
  if (line === undefined || line.startsWith('</') || isFence(next) || (isHunkLine(next) && !isEmpty(next)))
    return;
  lines[last] = line.slice(0, line.lastIndexOf('</')) + (line.endsWith('\r\n') ? '\r\n' : '\n');
}

/** A completion often starts with a space. */
function trimFirstLine(lines: Bytes[], repairs: RepairLog): void {
  const [first = '', second = ''] = lines;
  if (second.startsWith(' ') || !opensDiff([first.trimStart(), second], 0)) return;
  lines[0] = first.trimStart();
  repairs.add('indentation_removed');
}

/** Takes a closing fence off the diff's last line. */
function detachFence(lines: Bytes[]): void {
  if (lines.filter((line) => isFence(line)).length % 2 === 0) return;
  const endsInFence = (line: Bytes) =>
    isHunkLine(line) && /^.[^` ]```$/s.test(withoutLineEnd(line).slice(-5));
  const last = lines.findLastIndex((line) => endsInFence(line) || (isChange(line) && !couldBeProse(line)));
  const [line = '', next] = [lines[last], lines[last + 1]];
  if (!endsInFence(line) || !(next === undefined || isEmpty(next))) return;
  const detached = withoutLineEnd(line).slice(0, -3);
  if (next === undefined) lines[last] = detached;
  else lines.splice(last, 2, detached + next, `\`\`\`${next}`);
}

function endLastLine(lines: Bytes[], repairs: RepairLog): void {
  const last = lines.at(-1);
  if (last === undefined || last.endsWith('\n')) return;
  // Trimming takes the carriage return of a CRLF line too.
  const lostReturn = !last.endsWith('\r') && lines.at(-2)?.endsWith('\r\n');
  lines[lines.length - 1] = last + (lostReturn ? '\r\n' : '\n');
  if (isHunkLine(last)) repairs.add('final_newline_added');
}

/**
 * When an indented or quoted diff starts at a line, as in a Markdown list, moves it to the margin.
 * Returns where that block ends.
 */
export function dedentDiff(lines: Bytes[], start: number): number | undefined {
  const indent = /^[ \t>]{1,40}(?=diff --git |--- )/.exec(lines[start] ?? '')?.[0];
  if (indent === undefined || !opensDiff(lines, start, indent)) return undefined;
  let at = start;
  for (; at < lines.length; at++) {
    const line = lines[at] as Bytes;
    if (line.startsWith(indent)) lines[at] = line.slice(indent.length);
    else if (isBlank(line.replace(/^[ >]+/, ''))) lines[at] = line.endsWith('\r\n') ? '\r\n' : '\n';
    else if (isClosingFence(line.trimStart())) lines[at] = line.trimStart();
    else break;
    if (isClosingFence(lines[at])) break;
  }
  return at;
}
