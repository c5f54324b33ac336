import type { Bytes } from '../bytes.js';
import { quoteLine } from '../refusal.js';
import type { LineSearch } from './search.js';

const MAX_GUESSES = 8;
const SAMPLE_LINES = 200;

/** For lines that fit nowhere, names the first that differs where they come closest. */
export function describeMismatch(before: Bytes[], stated: number, search: LineSearch): string {
  const differs = (start: number) => (line: Bytes, offset: number) =>
    !search.isAlike(line, start + offset, 'lineEndings');
  const sample = before.slice(0, SAMPLE_LINES);
  const starts = [Math.min(Math.max(0, stated), search.lines.length), ...likelyStarts(sample, search)];
  const misses = starts.map((start) => sample.filter(differs(start)).length);
  const start = starts[misses.indexOf(Math.min(...misses))] as number;
  const offset = before.findIndex(differs(start));

  const expected = `the hunk has ${quoteLine(before[offset] as Bytes)}`;
  const found = search.lines.get(start + offset);
  if (found === undefined) return `${expected}, but the file ends after line ${search.lines.length}`;
  return `${expected}, but line ${start + offset + 1} is ${quoteLine(found)}`;
}

function likelyStarts(before: Bytes[], search: LineSearch): number[] {
  const starts = new Set<number>();
  for (const [offset, line] of before.entries()) {
    const places = search.placesOf(line, 'lineEndings', 4);
    if (places.length > 3) continue;
    for (const place of places) if (place >= offset) starts.add(place - offset);
    if (starts.size >= MAX_GUESSES) break;
  }
  return [...starts];
}
