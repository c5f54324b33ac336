import type { Bytes } from '../bytes.js';
import { quoteLine } from '../refusal.js';
import type { LineSearch } from './search.js';

const MAX_GUESSES = 8;

/** Names the first line that differs where a hunk comes closest to fitting. */
export function describeMismatch(before: Bytes[], stated: number, search: LineSearch): string {
  const differs = (start: number) => (line: Bytes, offset: number) =>
    !search.isAlike(line, start + offset, 'lineEndings');
  const starts = [Math.min(Math.max(0, stated), search.lines.length), ...likelyStarts(before, search)];
  const misses = starts.map((start) => before.filter(differs(start)).length);
  const start = starts[misses.indexOf(Math.min(...misses))] as number;
  const offset = before.findIndex(differs(start));
  if (offset === -1) return 'it says that the file ends here, and the file goes on';
  const expected = `the hunk has ${quoteLine(before[offset] as Bytes)}`;
  const found = search.lines[start + offset];
  if (found === undefined) return `${expected}, but the file ends after line ${search.lines.length}`;
  return `${expected}, but line ${start + offset + 1} is ${quoteLine(found)}`;
}

function likelyStarts(before: Bytes[], search: LineSearch): number[] {
  const starts = new Set<number>();
  for (const [offset, line] of before.entries()) {
    const places = search.placesOf(line, 'lineEndings');
    if (places.length > 3) continue;
    for (const place of places) if (place >= offset) starts.add(place - offset);
    if (starts.size >= MAX_GUESSES) break;
  }
  return [...starts];
}
