import { shortfallOfSolution } from '../package/admission.js';
import type { Examiner } from '../scoring/examiner.js';
import { UNMOVED } from '../scoring/verifiers/identity.js';
import { ALL_PASSED } from '../scoring/verifiers/test-results.js';
import { CURRENT_VERIFIERS } from '../scoring/verifiers/versions.js';
import { Task } from '../task/task.js';
import { type Draft, sealedImageOf } from './draft.js';
import { passagesOnce } from './memos.js';
import type { Proof } from './prove.js';
import { TaskRefusal } from './refusal.js';

/** The proof has run the solution's code already. */
const AS_PROVED: Examiner = {
  tests: async () => ({ verdict: ALL_PASSED }),
  engines: async () => ({ verdict: UNMOVED }),
};

export function describeLeak(copy: string): string {
  const advice =
    'Remove that copy, install a release without the fix, or list a host folder under out_of_sight; or accept the risk with allow_leak: true (trvs add --allow-leak).';
  return `its fix leaks. A patch that only hands over to ${copy} passes every target test. ${advice}`;
}

/** Makes a task of a draft and its proof, and refuses it unless its solution earns everything. */
export async function sealTask(draft: Draft, proof: Proof, { withPassages = true } = {}): Promise<Task> {
  const { spec, document, toolchain } = draft;
  const body = {
    ...spec.statement,
    ...document,
    passages: spec.statement.show.length > 0 || !withPassages ? [] : await passagesOnce(spec),
    ...sealedImageOf(spec),
    programs: toolchain.programs,
    protected: proof.protected,
    checkers: proof.checkers,
    watched: proof.watched,
    pinned_engines: proof.engines,
    verifiers: CURRENT_VERIFIERS,
  };
  const task = Task.seal(body, spec.trees, proof.tests);
  const shortfall = await shortfallOfSolution(task, spec.solution, spec.finding, AS_PROVED);
  if (shortfall) throw new TaskRefusal(spec.name, 'rubric', shortfall.reason);
  if (proof.leak !== null && !spec.allowsLeak)
    throw new TaskRefusal(spec.name, 'leak', describeLeak(proof.leak));
  return task;
}
