import type { Body } from '../parse/types.js';
import { PatchRefusal, type PatchRefusalCode, quote } from '../refusal.js';
import type { Likeness } from './line-index.js';
import type { LineSearch } from './search.js';

/** The file that a section's hunks are for, as it is before any of them. */
export interface Target {
  path: string;
  search: LineSearch;
  /** The last line has no line feed, although `search.lines` gives it one. */
  endsBare: boolean;
  /** Whether the section's `index` line shows that it was made from exactly this file. */
  isOrigin(): boolean;
}

/** Where a hunk's old lines start in the target, from 0. */
export interface Placement {
  body: Body;
  start: number;
  likeness: Likeness;
}

export function refuseHunk(
  code: PatchRefusalCode,
  path: string,
  index: number,
  problem: string,
): PatchRefusal {
  return new PatchRefusal(code, `Hunk ${index + 1} of ${quote(path)} ${problem}.`);
}
