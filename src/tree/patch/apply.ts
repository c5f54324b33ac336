import type { Change, TreeView } from '../files.js';
import { SectionApplier } from './apply-sections.js';
import { Draft } from './draft.js';
import { checkLayout } from './layout.js';
import { Budget } from './limits.js';
import { parseSections } from './parse/sections.js';
import { PatchRefusal } from './refusal.js';
import { type Repair, RepairLog } from './repairs.js';

export { describeRepair, type Repair } from './repairs.js';

export type PatchOutcome =
  { applied: true; changes: Change[]; repairs: Repair[] } | { applied: false; code: string; message: string };

/**
 * The net changes that a patch makes to a tree, sorted by path, or why it does not apply whole. No patch makes
 * this throw. An error from `tree` passes through, because it is the host's fault and must not be scored.
 */
export function applyPatch(patch: Buffer, tree: TreeView, shareOfLimits = 1): PatchOutcome {
  const repairs = new RepairLog();
  try {
    return {
      applied: true,
      changes: changesOf(patch, tree, new Budget(shareOfLimits), repairs),
      repairs: repairs.list(),
    };
  } catch (error) {
    if (error instanceof PatchRefusal) return { applied: false, code: error.code, message: error.message };
    throw error;
  }
}

function changesOf(patch: Buffer, tree: TreeView, budget: Budget, repairs: RepairLog): Change[] {
  const sections = parseSections(patch, budget, repairs);
  if (sections.length === 0)
    throw new PatchRefusal('no_diff', `The patch holds no unified diff. ${adviceFor(patch)}`);
  const draft = new Draft(tree, budget);
  new SectionApplier(draft, budget, repairs).applyAll(sections);
  const changes = draft.changes();
  if (changes.length === 0) throw new PatchRefusal('no_change', 'The patch changes nothing.');
  checkLayout(changes, tree, draft, budget);
  return changes;
}

function adviceFor(patch: Buffer): string {
  if (patch.length === 0) return 'It is empty.';
  if (patch.includes(0)) return 'It has NUL bytes: save it as UTF-8, not UTF-16.';
  if (patch.includes('\r') && !patch.includes('\n')) return 'Its lines end in CR alone: save it with LF.';
  if (patch.includes('\x1b[')) return 'It has colour codes: use `git diff --no-color`.';
  if (patch.includes('\\n+++ ')) return 'Its line breaks are written as \\n: decode the JSON string first.';
  return 'Send what `git diff` prints.';
}
