// What a patch did to the repository, as opposed to what its text claims.
import { KiB } from '../../core/sizes.js';
import { decodeText, keepEnds } from '../../core/text.js';
import { verifiersOf } from '../../scoring/verifiers/versions.js';
import { type Task, visibleTree } from '../../task/task.js';
import type { Change, TreeView } from '../../tree/files.js';
import { applyPatch, describeRepair } from '../../tree/patch/apply.js';
import { writePatch } from '../../tree/patch/write.js';

import { clipLine } from './text.js';

const MAX_FILES = 200;
const MAX_LINES = 4000;

const MAX_SUBMITTED_CHARACTERS = 128 * KiB;
const HUNK_HEADER = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

export interface DiffLine {
  /** `@` starts a hunk, and a backslash says that the file has no last newline. */
  mark: ' ' | '+' | '-' | '@' | '\\';
  old_line: number | null;
  new_line: number | null;
  text: string;
}

export interface FileChange {
  path: string;
  /** Such as "new file" or "binary". */
  traits: string[];
  /** The path is not editable, so the tests never saw this change. */
  dropped: boolean;
  repairs: string[];
  added: number;
  removed: number;
  lines: DiffLine[];
  lines_left_out: number;
}

export interface PatchAccount {
  applied: boolean;
  submitted: string;
  /** Repairs that belong to no listed file. */
  repairs: string[];
  files: FileChange[];
  files_left_out: number;
}

function numberedLines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [oldLine, newLine] = [0, 0];
  for (const line of diff.split('\n').slice(0, -1)) {
    const header = HUNK_HEADER.exec(line);
    if (header) [oldLine, newLine] = [Number(header[1]), Number(header[2])];
    else if (lines.length === 0) continue;
    const mark = line[0] as DiffLine['mark'];
    lines.push({
      mark,
      old_line: ' -'.includes(mark) ? oldLine++ : null,
      new_line: ' +'.includes(mark) ? newLine++ : null,
      text: header ? line : clipLine(line.slice(1).replace(/\r$/, '␍')),
    });
  }
  return lines;
}

function traitsOf({ path, content }: Change, tree: TreeView, diff: string): string[] {
  const [before, after] = [tree.modeOf(path), content?.mode];
  return [
    !before && 'new file',
    !after && 'deleted',
    after && after !== (before ?? 'file') && (after === 'file' ? 'now a plain file' : after),
    diff.includes('\nGIT binary patch\n') && 'binary, or too large to show',
  ].filter((trait) => typeof trait === 'string');
}

export function accountOfPatch(task: Task, patch: Buffer): PatchAccount {
  const submitted = keepEnds(decodeText(patch), MAX_SUBMITTED_CHARACTERS);
  const tree = visibleTree(task);
  const outcome = applyPatch(patch, tree);
  if (!outcome.applied) return { applied: false, submitted, repairs: [], files: [], files_left_out: 0 };

  const kept = new Set(
    verifiersOf(task)
      .patch(task, patch)
      .kept.map(({ path }) => path),
  );
  const listed = outcome.changes.slice(0, MAX_FILES);
  let linesLeft = MAX_LINES;
  const files = listed.map((change, index): FileChange => {
    const diff = writePatch([change], tree);
    const all = numberedLines(diff);
    // One huge file must leave the files after it something to show.
    const lines = all.slice(0, linesLeft - 10 * (listed.length - 1 - index));
    linesLeft -= lines.length;
    return {
      path: change.path,
      traits: traitsOf(change, tree, diff),
      dropped: !kept.has(change.path),
      repairs: outcome.repairs.filter(({ path }) => path === change.path).map(describeRepair),
      added: all.filter(({ mark }) => mark === '+').length,
      removed: all.filter(({ mark }) => mark === '-').length,
      lines,
      lines_left_out: all.length - lines.length,
    };
  });
  const repairs = outcome.repairs.filter((repair) => !listed.some(({ path }) => path === repair.path));
  return {
    applied: true,
    submitted,
    repairs: repairs.map(describeRepair),
    files,
    files_left_out: outcome.changes.length - files.length,
  };
}
