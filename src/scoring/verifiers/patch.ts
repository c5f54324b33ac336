import { plural } from '../../core/text.js';
import type { Change } from '../../tree/files.js';
import { applyPatch } from '../../tree/patch/apply.js';
import type { Task } from '../task.js';
import { failed, mention, passed, sealedList, type Verdict } from '../verdict.js';

export interface AppliedPatch {
  verdict: Verdict;
  /** The changes that reach the tests. */
  kept: Change[];
  /** The paths that the patch changes and may not. */
  dropped: string[];
}

export function verifyPatch(task: Task, patch: Buffer | null): AppliedPatch {
  if (patch === null)
    return { verdict: failed('no_patch', 'No patch was submitted.'), kept: [], dropped: [] };
  const outcome = applyPatch(patch, task.visibleTree());
  if (!outcome.applied) return { verdict: failed(outcome.code, outcome.message), kept: [], dropped: [] };

  const isEditable = task.editableRule();
  const kept: Change[] = [];
  const dropped: string[] = [];
  for (const change of outcome.changes) {
    if (isEditable(change)) kept.push(change);
    else dropped.push(change.path);
  }
  const repaired = outcome.repairs.length > 0 ? `, after ${plural(outcome.repairs.length, 'repair')}` : '';
  const left = dropped.length > 0 ? ` Dropped, as not editable: ${mention(dropped)}.` : '';
  const facts = {
    ...sealedList(
      'changed',
      kept.map(({ path }) => path),
    ),
    ...sealedList('dropped', dropped),
    repairs: outcome.repairs.map((repair) => ({ ...repair })),
  };
  return { verdict: passed('applied', `The patch applies${repaired}.${left}`, facts), kept, dropped };
}
