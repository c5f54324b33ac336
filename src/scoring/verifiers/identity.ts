import { sha256 } from '../../core/ids.js';
import type { CommandOutcome } from '../../execution/workspace.js';
import type { TaskDocument } from '../../task/document.js';
import type { Task } from '../../task/task.js';
import { type Change, isWithin } from '../../tree/files.js';
import { runCommands, type TestRig } from '../test-run.js';
import { type Examination, failed, mention, passed, sealedList, type Verdict } from '../verdict.js';
import type { AppliedPatch } from './patch.js';
import { stoppedVerdict } from './test-results.js';

export const UNMOVED = passed('unmoved', 'Everything pinned or not editable is as it was.');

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
export async function verifyEngines(task: Task, rig: TestRig, changes: Change[]): Promise<Examination> {
  const engines = task.document.pinned_engines;
  const run = await runCommands(
    task,
    rig,
    changes,
    engines.map(({ run, timeout }) => ({ run, timeout })),
  );
  return { verdict: stoppedVerdict(run) ?? compareOutputs(engines, run.outcomes), log: run.log };
}

function compareOutputs(engines: TaskDocument['pinned_engines'], outcomes: CommandOutcome[]): Verdict {
  const moved = outcomes.flatMap(({ stdout, exitCode }, index) =>
    exitCode === 0 && sha256(stdout) === engines[index]?.stdout_sha256 ? [] : [`engine ${index + 1}`],
  );
  if (moved.length === 0) return UNMOVED;
  return failed(
    'pinned_engine_moved',
    'The output of a pinned command has changed.',
    sealedList('moved', moved),
  );
}
