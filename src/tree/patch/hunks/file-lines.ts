import type { Bytes } from '../bytes.js';

/** A file's lines as offsets into its text: a string for each line would cost many times its bytes. */
export class FileLines {
  private readonly starts: Int32Array;

  /** `text` has `length` line feeds, and ends in one. */
  constructor(
    readonly text: Bytes,
    readonly length: number,
  ) {
    this.starts = new Int32Array(length + 1);
    for (let line = 1, at = 0; line <= length; line++) {
      at = text.indexOf('\n', at) + 1;
      this.starts[line] = at;
    }
  }

  startOf(line: number): number {
    return this.starts[line] as number;
  }

  get(line: number): Bytes | undefined {
    return line >= 0 && line < this.length ? this.between(line, line + 1) : undefined;
  }

  between(start: number, end: number): Bytes {
    return this.text.slice(this.startOf(start), this.startOf(end));
  }
}
