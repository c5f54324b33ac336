import type { FileMode } from '../../files.js';
import type { Bytes } from '../bytes.js';

export type Mark = ' ' | '-' | '+';

/** One reading of a hunk's lines. */
export interface Body {
  marks: Mark[];
  /**
   * The lines that the file must have, and those that it has afterwards. Each ends in a line feed; the
   * flags below say when the file's last line has none.
   */
  before: Bytes[];
  after: Bytes[];
  oldEndsBare: boolean;
  newEndsBare: boolean;
  /** The header's counts describe exactly these lines. */
  counted: boolean;
  /** Some context line came without its leading space. */
  unmarked: boolean;
}

export interface Hunk {
  range: { oldStart: number; oldCount: number; newStart: number; newCount: number } | undefined;
  /** Readings that make the same change with more or less context, the likeliest first. */
  bodies: [Body, ...Body[]];
  /** What follows the hunk and looks like a Markdown list, and the hunk with it. Only the file can tell which it is. */
  list?: { removed: Bytes[]; added: Bytes[]; body: Body };
}

/** A name from a header, prefix and all. */
export interface Label {
  name: Bytes;
  /** `diff -N` dates a file that one side lacks to 1970. */
  atEpoch?: boolean;
}

export interface BinaryData {
  method: 'literal' | 'delta';
  size: number;
  deflated: Buffer;
}

/** What a patch says about one file. */
export interface Section {
  /** Where the header starts in the patch, from 1. */
  line: number;
  isGit: boolean;
  gitNames?: [Bytes, Bytes];
  oldLabel?: Label;
  newLabel?: Label;
  action?: 'create' | 'delete' | 'rename' | 'copy';
  from?: Bytes;
  to?: Bytes;
  oldMode?: FileMode;
  newMode?: FileMode;
  oldId?: string;
  newId?: string;
  hunks: Hunk[];
  binary?: BinaryData | 'stub';
  /** Sections share a number when one commit of a series, or one fenced block, holds them. */
  commit: number;
  block: number;
}
