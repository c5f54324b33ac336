import { type Bytes, toBytes } from '../bytes.js';
import type { Budget } from '../limits.js';
import { PatchRefusal } from '../refusal.js';
import type { RepairLog } from '../repairs.js';
import { readBinary } from './binary.js';
import { dedentDiff, unwrap } from './completion.js';
import { readHeader, startsHeader, startsHeadlessFields } from './header.js';
import { readHunk, readRange } from './hunk.js';
import {
  couldBeProse,
  isBinaryStub,
  isBlank,
  isChange,
  isEmpty,
  isFence,
  isHunkHeader,
  isHunkLine,
  isToolNote,
  malformed,
  NO_FILE,
  startsCommit,
} from './syntax.js';
import type { Section } from './types.js';

const OTHER_FORMAT =
  /^(?:diff --(?:cc|combined) |@@@ -|\*{15}\r?\n\*\*\* \d|\*\*\* (?:Add|Update|Delete) File: )/;

/** Finds every file's section in a patch, a mail or a model's whole answer. */
export function parseSections(patch: Buffer, budget: Budget, repairs: RepairLog): Section[] {
  budget.spend('patchBytes', patch.length);
  return new SectionReader(unwrap(toBytes(patch), budget, repairs), budget, repairs).readAll();
}

class SectionReader {
  private readonly sections: Section[] = [];
  private at = 0;
  private commit = 0;
  private block = 0;
  private dedentedUntil = 0;
  /** The section that a hunk with no file header belongs to. */
  private current: Section | undefined;

  constructor(
    private readonly lines: Bytes[],
    private readonly budget: Budget,
    private readonly repairs: RepairLog,
  ) {}

  readAll(): Section[] {
    const { lines } = this;
    while (this.at < lines.length) {
      this.dedent();
      this.assertUnifiedFormat();
      if (startsHeader(lines, this.at) || startsHeadlessFields(lines, this.at)) this.readSection();
      else if (this.startsHunk()) this.readHunk();
      else this.skipText(lines[this.at++] as Bytes);
    }
    return this.sections;
  }

  /** A diff that a commit message quotes stays indented, and so stays text. */
  private dedent(): void {
    if (this.commit > 0 || this.at < this.dedentedUntil) return;
    const end = dedentDiff(this.lines, this.at);
    if (end === undefined) return;
    this.dedentedUntil = end;
    this.repairs.add('indentation_removed');
  }

  private assertUnifiedFormat(): void {
    const line = this.lines[this.at] as Bytes;
    if (!OTHER_FORMAT.test(line.startsWith('****') ? line + this.lines[this.at + 1] : line)) return;
    throw new PatchRefusal(
      'unsupported',
      `Line ${this.at + 1} of the patch starts another format. Send a unified diff.`,
    );
  }

  private readSection(): void {
    const { lines, commit, block, at: start } = this;
    const section: Section = { line: start + 1, isGit: false, hunks: [], commit, block };
    const crlf = lines[start]?.endsWith('\r\n') ?? false;
    if (crlf) this.repairs.add('crlf_removed');
    this.current = section;
    this.at = readHeader(lines, start, section);
    if (section.newLabel) while (isEmpty(lines[this.at]) || lines[this.at]?.startsWith('index ')) this.at++;
    this.readContent(section, crlf);
    if (!this.saysSomething(section)) return;
    this.budget.spend('sections', 1);
    this.sections.push(section);
  }

  private readContent(section: Section, crlf: boolean): void {
    const { lines } = this;
    const line = lines[this.at] ?? '';
    if (line.startsWith('GIT binary patch')) {
      const { data, end } = readBinary(lines, this.at + 1);
      [section.binary, this.at, this.current] = [data, end, undefined];
    } else if (isBinaryStub(line) && !section.newLabel) {
      [section.binary, this.at, this.current] = ['stub', this.at + 1, undefined];
    } else if (isHunkHeader(line)) {
      this.readHunk();
    } else if (this.startsBodyWithoutHeader(section)) {
      const { hunk, end } = readHunk(lines, this.at, undefined, { crlf, inMail: this.commit > 0 });
      section.hunks.push(hunk);
      this.at = end;
    }
  }

  private startsBodyWithoutHeader(section: Section): boolean {
    const line = this.lines[this.at];
    if (line === undefined || !isHunkLine(line) || startsHeader(this.lines, this.at)) return false;
    if (section.newLabel && !isEmpty(this.lines[this.at - 1])) return true;
    return isChange(line) && !couldBeProse(line);
  }

  /** A bare header is a mention, as git reads it, unless it promises a change that never comes. */
  private saysSomething(section: Section): boolean {
    const { hunks, binary, action, newMode, oldLabel, newLabel, oldId } = section;
    if (hunks.length > 0 || binary || action || newMode) return true;
    if (oldLabel?.name === NO_FILE || newLabel?.name === NO_FILE) return true;
    if (section.isGit && (newLabel || oldId))
      throw malformed(section.line - 1, 'starts a file header that no hunk follows');
    this.current = undefined;
    this.repairs.add('text_skipped');
    return false;
  }

  private startsHunk(): boolean {
    const [line = '', next = ''] = [this.lines[this.at], this.lines[this.at + 1]];
    if (!isHunkHeader(line)) return false;
    return (
      readRange(line) !== undefined ||
      (this.commit === 0 && isHunkLine(next) && !isEmpty(next)) ||
      this.followsHunk()
    );
  }

  private followsHunk(): boolean {
    return this.current !== undefined && isHunkLine(this.lines[this.at - 1]);
  }

  private readHunk(): void {
    this.assertUnifiedFormat();
    if (!this.current)
      throw malformed(this.at, 'starts a hunk, but no "---" and "+++" lines above it name its file');
    this.budget.spend('hunks', 1);
    const header = this.lines[this.at] as Bytes;
    const around = { crlf: header.endsWith('\r\n'), inMail: this.commit > 0 };
    const { hunk, end } = readHunk(this.lines, this.at + 1, readRange(header), around);
    this.current.hunks.push(hunk);
    this.at = end;
  }

  private skipText(line: Bytes): void {
    if (isBlank(line)) return;
    if (startsCommit(line)) this.commit++;
    if (isFence(line)) this.block++;
    // Text that may name another file leaves it open where the next hunk belongs.
    if (this.commit > 0 || /\w[./][A-Za-z]/.test(line)) this.current = undefined;
    if (this.commit > 0 || isToolNote(line)) return;
    if (isBinaryStub(line)) this.repairs.add('binary_stub_skipped');
    else this.repairs.add(isChange(line) && !couldBeProse(line) ? 'loose_lines_skipped' : 'text_skipped');
  }
}
