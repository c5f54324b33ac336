import { printableLine } from '../../core/text.js';

/** Damage that had one reading. `hunk` counts from 1 within the file's section. */
export interface Repair {
  code: string;
  path: string | null;
  hunk: number | null;
}

// Receipts seal these codes: add to them, and never rename one.
const DESCRIPTIONS = {
  binary_stub_skipped: 'skipped a "Binary files differ" line, which carries no data',
  byte_order_mark_removed: 'removed a byte order mark',
  byte_order_mark_kept: "kept the file's byte order mark, which the hunk leaves out",
  crlf_removed: 'read a patch saved with CRLF as LF',
  duplicate_skipped: 'skipped a second copy of the same diff',
  empty_hunk_skipped: 'skipped a hunk that changes nothing',
  end_of_file_matched: 'the hunk and the file disagree about the final newline',
  final_newline_added: "restored the patch's last newline",
  header_completed: 'inferred a missing part of the file header',
  hunk_located: 'placed a hunk without line numbers by its context',
  hunk_moved: 'applied the hunk at another line than its header gives',
  hunk_recounted: "corrected the header's line counts",
  indentation_removed: 'removed the indentation of the whole diff',
  line_endings_matched: "used the file's line endings",
  line_mark_restored: "restored a line's leading space or plus sign",
  loose_lines_skipped: 'skipped lines that start with + or - in the text around the diff',
  more_repairs: 'made more repairs than are listed',
  path_prefix_missing: 'read a path that has no a/ or b/',
  reasoning_skipped: 'skipped the reasoning before the answer',
  text_skipped: 'skipped text around the diff',
  trailing_space_ignored: 'matched lines that differ in trailing white space',
};

export type RepairCode = keyof typeof DESCRIPTIONS;

/** One line for people. */
export function describeRepair({ code, path, hunk }: Repair): string {
  const description = Object.hasOwn(DESCRIPTIONS, code) ? DESCRIPTIONS[code as RepairCode] : code;
  return printableLine(`${path ?? 'patch'}${hunk === null ? '' : `, hunk ${hunk}`}: ${description}`);
}

const MAX_REPAIRS = 100;

/** Distinct repairs, in the order in which they were made. */
export class RepairLog {
  private readonly repairs = new Map<string, Repair>();

  add(code: RepairCode, path: string | null = null, hunk: number | null = null): void {
    if (this.repairs.size === MAX_REPAIRS) return;
    const key = `${code} ${hunk} ${path ?? ''}`;
    if (this.repairs.has(key)) return;
    const isLast = this.repairs.size === MAX_REPAIRS - 1;
    this.repairs.set(key, isLast ? { code: 'more_repairs', path: null, hunk: null } : { code, path, hunk });
  }

  list(): Repair[] {
    return [...this.repairs.values()];
  }
}
