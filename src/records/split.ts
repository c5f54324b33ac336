// Cuts JSON Lines, a JSON array or a JSON object into its records, as the text arrives, without parsing them.
// JSON parsers do not serve here: they stop at the first broken record.
import { MAX_RECORD_CHARACTERS } from './record.js';

export type Layout = 'lines' | 'array' | 'object';

export interface Piece {
  line: number;
  /** In an object, this is `"key": value`. Of a record that is too long, it is only the start. */
  text: string;
  isTooLong: boolean;
  layout: Layout;
}

const IN_STRING = /["\\\n]/g;
const OUTSIDE_STRING = /["{}[\],:\n#/`]/g;
const IN_REMARK = /\n/g;

/** After a broken record it finds the start of the next, so that one bad line costs one record. */
export class RecordSplitter {
  line = 1;
  /** Where the text stands to the brackets of an array or an object. JSON Lines are all `after`. */
  private state: 'before' | 'inside' | 'after' = 'before';
  private depth = 0;
  private isInString = false;
  private isEscaped = false;
  /** A comment or a Markdown fence between records. */
  private isInRemark = false;
  private lastMark = '';
  /** A record that opens with a brace alone on its line goes on until the brace is closed. */
  private isIndented = false;
  private text = '';
  private length = 0;
  private startLine = 1;

  /** Text that opens with `[` is an array, whichever layout is given. */
  constructor(private layout: Layout) {}

  /** Whether an array or an object was opened and never closed. */
  get isCutShort(): boolean {
    return this.state === 'inside';
  }

  *push(chunk: string): Generator<Piece> {
    let [taken, at] = [0, 0];
    while (at < chunk.length) {
      if (this.isEscaped) {
        this.isEscaped = false;
        if (chunk[at] !== '\n') at++;
      }
      const marks = this.isInRemark ? IN_REMARK : this.isInString ? IN_STRING : OUTSIDE_STRING;
      marks.lastIndex = at;
      if (!marks.test(chunk)) break;
      at = marks.lastIndex;
      const mark = chunk[at - 1] as string;
      if (mark === '\\') this.isEscaped = true;
      else if (mark === '"') this.isInString = !this.isInString;
      else {
        this.keep(chunk.slice(taken, at - 1));
        taken = at;
        yield* this.read(mark);
      }
    }
    this.keep(chunk.slice(taken));
  }

  *end(): Generator<Piece> {
    if (this.length > 0) {
      const isTooLong = this.length > MAX_RECORD_CHARACTERS;
      yield { line: this.startLine, text: this.text, isTooLong, layout: this.layout };
    }
    [this.text, this.length, this.depth, this.isIndented] = ['', 0, 0, false];
  }

  private keep(part: string): void {
    if (this.isInRemark) return;
    const kept = this.length === 0 ? part.trimStart() : part;
    if (this.length === 0) this.startLine = this.line;
    if (kept && this.state === 'before') this.state = 'after';
    this.length += kept.length;
    if (this.length <= MAX_RECORD_CHARACTERS) this.text += kept;
  }

  private *read(mark: string): Generator<Piece> {
    if (mark === '\n') return yield* this.readLineEnd();
    this.isInRemark = this.length === 0 && '#/`'.includes(mark);
    if (this.isInRemark) return;
    const previous = this.lastMark;
    this.lastMark = mark;
    if (this.state === 'before' && (mark === '[' || this.layout === 'object')) {
      if (mark === '[') this.layout = 'array';
      this.state = 'inside';
      return;
    }
    if (this.state === 'inside' && this.depth === 0 && ',]}'.includes(mark)) {
      yield* this.end();
      if (mark !== ',') [this.state, this.layout] = ['after', 'lines'];
      return;
    }
    // JSON allows no brace here, so the record before it was never closed.
    if (mark === '{' && this.depth === 1 && previous !== ':' && this.text[0] === '{') yield* this.end();
    if ('{['.includes(mark)) this.depth++;
    if ('}]'.includes(mark)) this.depth--;
    this.keep(mark);
  }

  private *readLineEnd(): Generator<Piece> {
    if (this.line === this.startLine) this.isIndented = this.text.trimEnd() === '{';
    if (this.state === 'after' && (this.depth <= 0 || !this.isIndented)) yield* this.end();
    else this.keep('\n');
    // No JSON string holds a line break.
    if (this.isInString) this.lastMark = '';
    this.isInString = this.isInRemark = false;
    this.line++;
  }
}
