import { printableLine } from '../../core/text.js';
import { type Bytes, toBuffer } from './bytes.js';

export type PatchRefusalCode =
  | 'already_applied'
  | 'ambiguous'
  | 'context_mismatch'
  | 'file_exists'
  | 'file_missing'
  | 'malformed'
  | 'no_change'
  | 'no_diff'
  | 'path_conflict'
  | 'too_large'
  | 'unsafe_path'
  | 'unsafe_symlink'
  | 'unsupported';

/** Ends the intake of a patch. `applyPatch` turns it into its outcome. */
export class PatchRefusal extends Error {
  constructor(
    readonly code: PatchRefusalCode,
    message: string,
  ) {
    super(message);
  }
}

const MAX_QUOTED = 160;

/** A candidate's text as a short, printable part of a message. */
export function quote(text: string): string {
  const shown = text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text;
  return printableLine(JSON.stringify(shown.toWellFormed()));
}

export function quoteLine(line: Bytes): string {
  return quote(toBuffer(line.slice(0, 4 * MAX_QUOTED + 4).replace(/\n$/, '')).toString());
}
