import { plural } from '../../core/text.js';
import type { Task } from '../../task/task.js';
import { ancestorsOf, type Change } from '../../tree/files.js';
import { applyPatch } from '../../tree/patch/apply.js';
import { failed, mention, passed, sealedList, type Verdict } from '../verdict.js';

export interface AppliedPatch {
  verdict: Verdict;
  /** The changes that reach the tests. */
  kept: Change[];
  /** The paths that the patch changes and may not. */
  dropped: string[];
}

/** A file or folder in the place of one that must stay would hide it, so that is dropped with the deletion. */
function splitChanges(
  changes: Change[],
  isEditable: (change: Change) => boolean,
): Omit<AppliedPatch, 'verdict'> {
  const barred = new Set(changes.filter((change) => !isEditable(change)).map(({ path }) => path));
  const staying = new Set(
    changes.filter(({ path, content }) => !content && barred.has(path)).map(({ path }) => path),
  );
  const stayingFolders = new Set([...staying].flatMap(ancestorsOf));
  const isDropped = ({ path }: Change): boolean =>
    barred.has(path) || stayingFolders.has(path) || ancestorsOf(path).some((folder) => staying.has(folder));
  return {
    kept: changes.filter((change) => !isDropped(change)),
    dropped: changes.filter(isDropped).map(({ path }) => path),
  };
}

export function verifyPatch(task: Task, patch: Buffer | null): AppliedPatch {
  if (patch === null)
    return { verdict: failed('no_patch', 'No patch was submitted.'), kept: [], dropped: [] };
  const outcome = applyPatch(patch, task.visibleTree());
  if (!outcome.applied) return { verdict: failed(outcome.code, outcome.message), kept: [], dropped: [] };

  const { kept, dropped } = splitChanges(outcome.changes, task.editableRule());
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
