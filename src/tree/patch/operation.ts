import { isUtf8 } from 'node:buffer';
import { pathProblem } from '../files.js';
import { type Bytes, toBuffer } from './bytes.js';
import type { Draft } from './draft.js';
import { withoutPrefix } from './parse/labels.js';
import { malformed, NO_FILE } from './parse/syntax.js';
import type { Label, Section } from './parse/types.js';
import { PatchRefusal, quote } from './refusal.js';

/** Which file a section reads and which it writes. Creating reads none, and deleting writes none. */
export interface Operation {
  from: string | undefined;
  to: string | undefined;
  prefixMissing: boolean;
}

const USUAL_PREFIX = /^[ab]\//;

/** The folders that stand before paths in a patch's headers, such as `a/` and `b/`; `''` for none. */
export function prefixesIn(sections: Section[]): Set<Bytes> {
  const prefixes = new Set<Bytes>();
  for (const section of sections) {
    const [before, after] = namesOf(section);
    if (before === undefined || after === undefined) continue;
    if (before === after && !USUAL_PREFIX.test(before)) prefixes.add('');
    else if (before !== after && differInPrefix(before, after))
      prefixes.add(prefixOf(before)).add(prefixOf(after));
  }
  return prefixes;
}

export function operationOf(section: Section, prefixes: Set<Bytes>, draft: Draft): Operation {
  if (section.action === 'rename' || section.action === 'copy') return moveOf(section);
  const creates = section.action === 'create' || isAbsent(section, section.oldLabel, 'before');
  const deletes = section.action === 'delete' || isAbsent(section, section.newLabel, 'after');
  if (creates && deletes)
    throw malformed(section.line - 1, 'starts a header that both creates and deletes its file');

  const [before, after] = namesOf(section);
  const name = deletes ? (before ?? after) : (after ?? before);
  if (name === undefined) throw malformed(section.line - 1, 'starts a header that names no file');
  const hasPair = before !== undefined && after !== undefined && before !== after;
  const strips = hasPair
    ? pairHasPrefix(before, after, draft)
    : hasPrefix(name, { creates, onBothSides: before === after }, prefixes, draft);
  const pathOf = (full: Bytes) => toPath(strips ? withoutPrefix(full) : full);

  let to = pathOf(name);
  let from = to;
  if (hasPair && !creates && !deletes) {
    if (section.isGit) from = pathOf(before);
    // Of `--- name` and `+++ name.new`, git takes the shorter.
    else if (strips ? withoutPrefix(after).startsWith(withoutPrefix(before)) : after.startsWith(before)) {
      from = to = pathOf(before);
    }
  }
  return { from: creates ? undefined : from, to: deletes ? undefined : to, prefixMissing: !strips };
}

export function moveOf({ from, to, line }: Section): Operation {
  if (from === undefined || to === undefined)
    throw malformed(line - 1, 'starts a header that lacks "from" or "to"');
  return { from: toPath(from), to: toPath(to), prefixMissing: false };
}

function namesOf({ oldLabel, newLabel, gitNames }: Section): [Bytes | undefined, Bytes | undefined] {
  const nameOf = (...names: (Bytes | undefined)[]) => names.find((name) => name && name !== NO_FILE);
  return [nameOf(oldLabel?.name, gitNames?.[0]), nameOf(newLabel?.name, gitNames?.[1])];
}

function isAbsent(section: Section, label: Label | undefined, side: 'before' | 'after'): boolean {
  if (label?.name === NO_FILE) return true;
  return (
    !section.isGit &&
    label?.atEpoch === true &&
    section.hunks.every(({ bodies }) => bodies[0][side].length === 0)
  );
}

function prefixOf(name: Bytes): Bytes {
  return name.slice(0, name.indexOf('/') + 1);
}

function differInPrefix(before: Bytes, after: Bytes): boolean {
  return before.includes('/') && after.includes('/') && withoutPrefix(before) === withoutPrefix(after);
}

function pairHasPrefix(before: Bytes, after: Bytes, draft: Draft): boolean {
  if (before.startsWith('a/') && after.startsWith('b/')) return true;
  if (differInPrefix(before, after) && !climbs(after)) {
    return exists(withoutPrefix(after), draft) || !exists(after, draft);
  }
  return hasPrefix(after, { creates: false, onBothSides: false }, new Set(), draft);
}

/** Git strips a folder from every name, and so puts `src/new.py` at the top. The tree knows better. */
function hasPrefix(
  name: Bytes,
  { creates, onBothSides }: { creates: boolean; onBothSides: boolean },
  prefixes: Set<Bytes>,
  draft: Draft,
): boolean {
  const prefix = prefixOf(name);
  if (prefix === '' || climbs(name)) return false;
  if (prefix === './') return true;
  const isUsual = USUAL_PREFIX.test(prefix) || prefixes.has(prefix);
  const isUnprefixedPatch = prefixes.size === 1 && prefixes.has('');
  if (onBothSides && isUnprefixedPatch && creates) return false;
  if (isUsual && !onBothSides && !isUnprefixedPatch) return true;
  if (exists(name, draft)) return false;
  if (!creates && exists(withoutPrefix(name), draft)) return true;
  return isUsual && !draft.hasFolder(toBuffer(prefix.slice(0, -1)).toString());
}

/** Such a start is no prefix: it is a path to refuse. */
function climbs(name: Bytes): boolean {
  return /^(?:\.\.|\.git)?\//i.test(name);
}

function exists(name: Bytes, draft: Draft): boolean {
  const path = toBuffer(name).toString();
  return pathProblem(path) === undefined && draft.modeOf(path) !== undefined;
}

function toPath(name: Bytes): string {
  const bytes = toBuffer(name.replace(/\/{2,}/g, '/'));
  const path = bytes.toString();
  const problem = isUtf8(bytes) ? pathProblem(path) : 'is not UTF-8';
  if (problem) throw new PatchRefusal('unsafe_path', `The path ${quote(path)} ${problem}.`);
  return path;
}
