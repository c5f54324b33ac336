import type { FileMode } from '../../files.js';
import type { Bytes } from '../bytes.js';
import { PatchRefusal } from '../refusal.js';
import { headerText, nameOneFile, readGitNames, readLabel, readName, withoutPrefix } from './labels.js';
import { isEmpty, isHunkHeader, isLabelPair, malformed, NO_FILE } from './syntax.js';
import type { Section } from './types.js';

const GIT_HEADER = 'diff --git ';
const FIELD =
  /^(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|rename (?:old|new)|(?:dis)?similarity index|index) (.*)$/s;

export function startsHeader(lines: Bytes[], at: number): boolean {
  const line = lines[at] as Bytes;
  if (line.startsWith(GIT_HEADER)) return true;
  if (!isLabelPair(lines, at)) return false;
  return (
    isHunkHeader(lines[at + (isEmpty(lines[at + 2]) ? 3 : 2)]) || nameOneFile(line, lines[at + 1] as Bytes)
  );
}

/** Git's header lines say what they do even when the `diff --git` line above them is lost. */
export function startsHeadlessFields(lines: Bytes[], at: number): boolean {
  const line = lines[at] as Bytes;
  if (line.startsWith('rename from ')) return lines[at + 1]?.startsWith('rename to ') ?? false;
  if (line.startsWith('copy from ')) return lines[at + 1]?.startsWith('copy to ') ?? false;
  return /^(?:old|new file|deleted file) mode \d{6}\r?\n/.test(line);
}

/** Fills in a section from the header that starts at a line. Returns the line after it. */
export function readHeader(lines: Bytes[], start: number, section: Section): number {
  let at = start;
  const first = headerText(lines[at] as Bytes);
  if (first.startsWith(GIT_HEADER)) {
    section.isGit = true;
    section.gitNames = readGitNames(first.slice(GIT_HEADER.length));
    at++;
  }
  for (; at < lines.length; at++) {
    const field = FIELD.exec(headerText(lines[at] as Bytes));
    if (field) readField(section, field[1] as string, field[2] as Bytes, at);
    else if (!isEmpty(lines[at])) break;
  }
  if (isLabelPair(lines, at)) {
    section.oldLabel = readLabel(lines[at] as Bytes);
    section.newLabel = readLabel(lines[at + 1] as Bytes);
    assertOneFile(section, at);
    return at + 2;
  }
  // One label is enough when the line above has given both names.
  const hasOneLabel = /^(?:---|\+\+\+) /.test(lines[at] ?? '') && isHunkHeader(lines[at + 1]);
  if (!hasOneLabel) return at;
  section[lines[at]?.startsWith('-') ? 'oldLabel' : 'newLabel'] = readLabel(lines[at] as Bytes);
  return at + 1;
}

/** A header can be whole without labels, so labels for another file may be a slip or the next section. */
function assertOneFile({ action, newMode, to, gitNames, oldLabel, newLabel }: Section, at: number): void {
  const stated = to ?? gitNames?.[1];
  if (stated === undefined || !(action || newMode)) return;
  const label = (newLabel?.name === NO_FILE ? oldLabel : newLabel)?.name ?? '';
  const spellings = [stated, to ?? withoutPrefix(stated)];
  if (spellings.includes(label) || spellings.includes(withoutPrefix(label))) return;
  throw new PatchRefusal(
    'ambiguous',
    `Line ${at + 1} of the patch names another file than the header above it.`,
  );
}

function readField(section: Section, field: string, value: Bytes, at: number): void {
  const [verb] = field.split(' ');
  if (field === 'index') readIndex(section, value, at);
  else if (verb === 'rename' || verb === 'copy') {
    setAction(section, verb, at);
    section[/from|old/.test(field) ? 'from' : 'to'] = readName(value);
  } else if (field.endsWith('mode')) {
    section[verb === 'new' ? 'newMode' : 'oldMode'] = readMode(value, at);
    if (field.includes('file')) setAction(section, verb === 'new' ? 'create' : 'delete', at);
  }
}

function setAction(section: Section, action: Section['action'], at: number): void {
  if (section.action && section.action !== action) throw malformed(at, 'contradicts the header above it');
  section.action = action;
}

/** Models invent ids, so one that is not hexadecimal is no reason to refuse. */
function readIndex(section: Section, value: Bytes, at: number): void {
  const ids = /^([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})(?: |$)/.exec(value);
  [section.oldId, section.newId] = [ids?.[1], ids?.[2]];
  const mode = / (1[026]0[0-7]{3})$/.exec(value)?.[1];
  if (mode) section.oldMode ??= readMode(mode, at);
}

function readMode(text: Bytes, at: number): FileMode {
  const mode = /^[0-7]{3,6} *$/.test(text) ? Number.parseInt(text, 8) : -1;
  const type = mode >> 12;
  if (type === 0o16) {
    throw new PatchRefusal(
      'unsupported',
      `Line ${at + 1} of the patch is about a submodule; a workspace has none.`,
    );
  }
  if (type === 0o12) return 'symlink';
  if (type !== 0o10 && type !== 0) throw malformed(at, 'has a mode other than 100644, 100755 and 120000');
  return mode & 0o100 ? 'executable' : 'file';
}
