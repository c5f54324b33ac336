import { isUtf8 } from 'node:buffer';
import { deflateSync } from 'node:zlib';
import type { Change, FileContent, TreeView } from '../files.js';
import { encodeLines } from './base85.js';
import { type Bytes, splitLines, toBuffer, toBytes } from './bytes.js';
import { blobId, GIT_MODES } from './git-objects.js';
import { diffLines, type Replacement } from './line-diff.js';
import { quoteName } from './quoting.js';

const CONTEXT = 3;
/** Hunks longer than this travel compressed, so that deleting or rewriting a large file fits in a patch. */
const MAX_TEXT_BYTES = 1024 * 1024;
const NOTHING = Buffer.alloc(0);

/** A git-format diff that turns `tree` into `tree` with `changes`. */
export function writePatch(changes: Change[], tree: TreeView): string {
  const sections = changes.map(({ path, content }) =>
    writeChange(path, tree.read(path), content ?? undefined),
  );
  return toBuffer(sections.join('')).toString();
}

function writeChange(path: string, before: FileContent | undefined, after: FileContent | undefined): Bytes {
  if (before && after && (before.mode === 'symlink') !== (after.mode === 'symlink')) {
    return writeChange(path, before, undefined) + writeChange(path, undefined, after);
  }
  const modes = writeModes(before, after);
  const same = (before?.bytes ?? NOTHING).equals(after?.bytes ?? NOTHING);
  if (same && !modes) return '';
  const header = `diff --git ${quoteName(`a/${path}`)} ${quoteName(`b/${path}`)}\n${modes}`;
  return same ? header : header + writeContent(path, before?.bytes, after?.bytes);
}

function writeModes(before: FileContent | undefined, after: FileContent | undefined): Bytes {
  if (!before) return after ? `new file mode ${GIT_MODES[after.mode]}\n` : '';
  if (!after) return `deleted file mode ${GIT_MODES[before.mode]}\n`;
  if (before.mode === after.mode) return '';
  return `old mode ${GIT_MODES[before.mode]}\nnew mode ${GIT_MODES[after.mode]}\n`;
}

function writeContent(path: string, before: Buffer | undefined, after: Buffer | undefined): Bytes {
  // Hunks are at least as long as the change in size, and making them takes far more memory than the file does.
  const mayFit = Math.abs((after?.length ?? 0) - (before?.length ?? 0)) <= MAX_TEXT_BYTES;
  const hunks =
    mayFit && isText(before) && isText(after) ? writeHunks(linesOf(before), linesOf(after)) : undefined;
  if (hunks === undefined || hunks.length > MAX_TEXT_BYTES) {
    const literal = `literal ${after?.length ?? 0}\n${encodeLines(deflateSync(after ?? NOTHING))}\n`;
    return `index ${blobId(before)}..${blobId(after)}\nGIT binary patch\n${literal}`;
  }
  // The tab marks where a name with spaces ends.
  const label = (side: string) => quoteName(`${side}/${path}`) + (path.includes(' ') ? '\t' : '');
  return `--- ${before ? label('a') : '/dev/null'}\n+++ ${after ? label('b') : '/dev/null'}\n${hunks}`;
}

function isText(bytes: Buffer = NOTHING): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

function linesOf(bytes: Buffer = NOTHING): Bytes[] {
  return splitLines(toBytes(bytes));
}

function writeHunks(before: Bytes[], after: Bytes[]): Bytes {
  const groups: Replacement[][] = [];
  let end = Number.NEGATIVE_INFINITY;
  for (const replacement of diffLines(before, after)) {
    if (replacement.oldStart - end > 2 * CONTEXT) groups.push([]);
    groups.at(-1)?.push(replacement);
    end = replacement.oldEnd;
  }
  return groups.map((group) => writeHunk(group, before, after)).join('');
}

function writeHunk(group: Replacement[], before: Bytes[], after: Bytes[]): Bytes {
  const [first, last] = [group[0], group.at(-1)] as [Replacement, Replacement];
  const leading = Math.min(CONTEXT, first.oldStart);
  const trailing = Math.min(CONTEXT, before.length - last.oldEnd);
  const oldRange = writeRange(first.oldStart - leading, last.oldEnd + trailing);
  const newRange = writeRange(first.newStart - leading, last.newEnd + trailing);
  let text = `@@ -${oldRange} +${newRange} @@\n`;
  let at = first.oldStart - leading;
  for (const { oldStart, oldEnd, newStart, newEnd } of group) {
    text += marked(' ', before.slice(at, oldStart));
    text += marked('-', before.slice(oldStart, oldEnd)) + marked('+', after.slice(newStart, newEnd));
    at = oldEnd;
  }
  return text + marked(' ', before.slice(at, at + trailing));
}

function writeRange(start: number, end: number): Bytes {
  if (end - start === 1) return `${end}`;
  return `${end === start ? start : start + 1},${end - start}`;
}

function marked(mark: string, lines: Bytes[]): Bytes {
  return lines
    .map((line) => mark + (line.endsWith('\n') ? line : `${line}\n\\ No newline at end of file\n`))
    .join('');
}
