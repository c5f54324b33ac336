import { onTestFinished } from 'vitest';
import { openKernel } from '../../src/kernel/open.js';
import { submittedRun } from '../../src/scoring/candidate.js';

/** A kernel that is shut down when the test ends. */
export async function kernelFor(pkg, options) {
  const kernel = await openKernel(pkg, options);
  onTestFinished(() => kernel.shutDown());
  return kernel;
}

export function runOf(patch, finding = null) {
  return submittedRun(patch === null ? null : Buffer.from(patch), finding);
}

/** Scores one candidate in a session of its own. */
export function scoreIn(kernel, patch, finding = null, task = kernel.listTasks()[0]) {
  return kernel.finalize(kernel.start(task).sessionId, runOf(patch, finding));
}

/** A job that runs some commands in the toy task's workspace. */
export function jobIn(kernel, changes, commands) {
  const { id, subject, hidden, document } = kernel.task('toy');
  return {
    taskId: id,
    trees: [subject],
    hidden,
    changes,
    commands,
    toolchain: kernel.toolchain('toy'),
    limits: document.limits,
  };
}
