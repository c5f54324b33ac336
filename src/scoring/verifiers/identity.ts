import { sha256 } from '../../core/ids.js';
import type { Job, JobResult } from '../../execution/executor.js';
import type { Task, TaskDocument } from '../../task/task.js';
import { type Change, isWithin } from '../../tree/files.js';
import { failed, mention, passed, sealedList, type Verdict } from '../verdict.js';
import type { AppliedPatch } from './patch.js';
import { limitVerdict } from './tests.js';

const UNMOVED = passed('unmoved', 'Everything pinned or not editable is as it was.');

/** The part of `identity` that the patch alone decides. */
export function verifyPinnedFiles({ pinned_paths }: TaskDocument, { kept, dropped }: AppliedPatch): Verdict {
  if (dropped.length > 0)
    return failed('not_editable', `The patch changes what is not editable: ${mention(dropped)}.`);
  const moved = kept
    .map(({ path }) => path)
    .filter((path) => pinned_paths.some((pinned) => isWithin(path, pinned)));
  if (moved.length === 0) return UNMOVED;
  return failed(
    'pinned_path_moved',
    `The patch changes what is pinned: ${mention(moved)}.`,
    sealedList('moved', moved),
  );
}

/** Engines get a workspace of their own, so that nothing a test run left behind can answer for them. */
export function engineJob(task: Task, changes: Change[]): Job {
  return task.job(
    changes,
    task.document.pinned_engines.map(({ run, timeout }) => ({ run, timeout })),
  );
}

export function verifyEngines({ pinned_engines }: TaskDocument, { outcomes }: JobResult): Verdict {
  const limit = outcomes.at(-1)?.limit;
  if (limit) return limitVerdict(limit);
  const moved = outcomes.flatMap(({ stdout, exitCode }, index) =>
    exitCode === 0 && sha256(stdout) === pinned_engines[index]?.stdout_sha256 ? [] : [`engine ${index + 1}`],
  );
  if (moved.length === 0) return UNMOVED;
  return failed(
    'pinned_engine_moved',
    'The output of a pinned command has changed.',
    sealedList('moved', moved),
  );
}
