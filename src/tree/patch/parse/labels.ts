import { type Bytes, withoutLineEnd, withoutTrailingSpace } from '../bytes.js';
import { unquoteName } from '../quoting.js';
import { NO_FILE } from './syntax.js';
import type { Label } from './types.js';

/** Room for two quoted paths of the greatest length. What is cut here is still too long to be a path. */
const MAX_HEADER_BYTES = 10_000;
const TIMESTAMP = /[ \t](\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(\.\d+)?(?: ([-+]\d\d):?(\d\d))?$/;
// Git ends a name that has a space with a tab, so without one this is no part of the name.
const REMARK = /(?<=\.\w{1,10}) \((?:original|old|before|new|after|fixed|modified|updated|patched)\)$/i;

export function headerText(line: Bytes): Bytes {
  return withoutLineEnd(line).slice(0, MAX_HEADER_BYTES);
}

export function readName(text: Bytes): Bytes {
  return unquoteName(text)?.name ?? text;
}

/** Reads a `---` or `+++` line. */
export function readLabel(line: Bytes): Label {
  const text = headerText(line).slice(4).replace(/^ +/, '');
  const stamp = TIMESTAMP.exec(text);
  const tab = text.indexOf('\t');
  const bare =
    tab === -1 ? withoutTrailingSpace(text.slice(0, stamp?.index)).replace(REMARK, '') : text.slice(0, tab);
  const name = unquoteName(text)?.name ?? bare;
  if (name.startsWith(`${NO_FILE} `)) return { name: NO_FILE };
  return { name, atEpoch: stamp !== null && isEpoch(stamp) };
}

function isEpoch([, day, time, fraction, hours = '+00', minutes = '00']: RegExpExecArray): boolean {
  return Number(fraction ?? 0) === 0 && Date.parse(`${day}T${time}${hours}:${minutes}`) === 0;
}

/** The two names after `diff --git`, when it is clear where the first one ends. */
export function readGitNames(text: Bytes): [Bytes, Bytes] | undefined {
  const quoted = unquoteName(text);
  if (quoted) return [quoted.name, readName(quoted.rest.trimStart())];
  const middle = (text.length - 1) / 2;
  const halves = [text.slice(0, middle), text.slice(middle + 1)] as const;
  if (text[middle] === ' ' && withoutPrefix(halves[0]) === withoutPrefix(halves[1])) return [...halves];
  const trimmed = withoutTrailingSpace(text);
  for (const separator of [' "', ' b/', ' ']) {
    const at = trimmed.indexOf(separator);
    if (at !== -1 && at === trimmed.lastIndexOf(separator))
      return [trimmed.slice(0, at), readName(trimmed.slice(at + 1))];
  }
  return undefined;
}

/** A name without its first folder, as `git apply -p1` reads it. */
export function withoutPrefix(name: Bytes): Bytes {
  return name.slice(name.indexOf('/') + 1);
}

/** Whether a `---` and a `+++` line name one file, as the lines of a hunk hardly ever do. */
export function nameOneFile(oldLine: Bytes, newLine: Bytes): boolean {
  const [before, after] = [readLabel(oldLine).name, readLabel(newLine).name];
  if (before === NO_FILE || after === NO_FILE) return true;
  return /[./]/.test(after) && withoutPrefix(before) === withoutPrefix(after);
}
