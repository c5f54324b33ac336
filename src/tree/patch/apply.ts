import { applyPatch as applyHunks, parsePatch } from 'diff';
import { messageOf } from '../../core/errors.js';
import { type Change, pathProblem, type TreeView } from '../files.js';
import { toBuffer, toBytes } from './bytes.js';
import { quote } from './refusal.js';
import type { Repair } from './repairs.js';

export { describeRepair, type Repair } from './repairs.js';

export type PatchOutcome =
  { applied: true; changes: Change[]; repairs: Repair[] } | { applied: false; code: string; message: string };

/** Applies a well-formed text diff. */
export function applyPatch(patch: Buffer, tree: TreeView): PatchOutcome {
  const refuse = (code: string, message: string): PatchOutcome => ({ applied: false, code, message });
  const changes: Change[] = [];
  try {
    for (const file of parsePatch(toBytes(patch))) {
      const deleted = file.newFileName === '/dev/null';
      const path = (deleted ? file.oldFileName : file.newFileName)?.replace(/^[ab]\//, '');
      if (!path) continue;
      if (pathProblem(path)) return refuse('unsafe_path', `${quote(path)} ${pathProblem(path)}.`);
      const old = tree.read(path);
      const result = applyHunks(old ? toBytes(old.bytes) : '', file);
      if (result === false) return refuse('context_mismatch', `${quote(path)} does not match.`);
      changes.push({
        path,
        content: deleted ? null : { mode: old?.mode ?? 'file', bytes: toBuffer(result) },
      });
    }
  } catch (error) {
    return refuse('malformed', quote(messageOf(error)));
  }
  if (changes.length === 0) return refuse('no_diff', 'The text holds no unified diff.');
  return { applied: true, changes: changes.sort((a, b) => (a.path < b.path ? -1 : 1)), repairs: [] };
}
