import { diffArrays } from 'diff';
import { type Bytes, keyOf } from './bytes.js';

/** Old lines from `oldStart` up to `oldEnd` become the new lines from `newStart` up to `newEnd`. */
export interface Replacement {
  oldStart: number;
  oldEnd: number;
  newStart: number;
  newEnd: number;
}

// The search costs up to lines × edits. It is bounded by count, since a clock would make patches unrepeatable.
const MAX_EDITS = 600;
const MAX_STEPS = 50_000_000;

export function diffLines(before: Bytes[], after: Bytes[]): Replacement[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const kept = commonLines(
    before.slice(head, before.length - tail).map(keyOf),
    after.slice(head, after.length - tail).map(keyOf),
  );
  kept.push([before.length - tail - head, after.length - tail - head]);

  const replacements: Replacement[] = [];
  let [oldStart, newStart] = [head, head];
  for (const [oldIndex, newIndex] of kept) {
    const [oldEnd, newEnd] = [head + oldIndex, head + newIndex];
    if (oldEnd > oldStart || newEnd > newStart) replacements.push({ oldStart, oldEnd, newStart, newEnd });
    [oldStart, newStart] = [oldEnd + 1, newEnd + 1];
  }
  return replacements;
}

/** Pairs of lines that stay; none when finding them would cost too much. */
function commonLines(before: Bytes[], after: Bytes[]): [number, number][] {
  // A line that only one side has cannot stay, and leaving it out makes a rewrite cheap.
  const oldIndexes = indexesFoundIn(before, new Set(after));
  const newIndexes = indexesFoundIn(after, new Set(before));
  const parts = diffArrays(
    oldIndexes.map((index) => before[index]),
    newIndexes.map((index) => after[index]),
    { maxEditLength: Math.min(MAX_EDITS, Math.ceil(MAX_STEPS / (oldIndexes.length + newIndexes.length))) },
  );
  const pairs: [number, number][] = [];
  let [oldAt, newAt] = [0, 0];
  for (const { added, removed, count } of parts ?? []) {
    for (let step = 0; !added && !removed && step < count; step++) {
      pairs.push([oldIndexes[oldAt + step] as number, newIndexes[newAt + step] as number]);
    }
    if (!added) oldAt += count;
    if (!removed) newAt += count;
  }
  return pairs;
}

function indexesFoundIn(lines: Bytes[], others: Set<Bytes>): number[] {
  return [...lines.keys()].filter((index) => others.has(lines[index] as Bytes));
}
