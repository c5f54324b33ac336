import { TrvsError } from '../core/errors.js';
import { sha256 } from '../core/ids.js';
import { KiB } from '../core/sizes.js';
import { keepEnds } from '../core/text.js';
import type { Executor } from '../execution/executor.js';
import { type Finding, submittedRun } from '../scoring/candidate.js';
import { liveExaminer } from '../scoring/examiner.js';
import { score } from '../scoring/score.js';
import { testLog } from '../scoring/test-log.js';
import { type Observation, planTests } from '../scoring/test-plan.js';
import { engineJob } from '../scoring/verifiers/identity.js';
import { verifyPatch } from '../scoring/verifiers/patch.js';
import { verifyTests } from '../scoring/verifiers/tests.js';
import { fullReward, SIGNALS } from '../task/rubric.js';
import type { Task, TaskDocument } from '../task/task.js';
import type { Change } from '../tree/files.js';
import { type Draft, sealTask } from './draft.js';
import { hasTarget, withExpectations } from './expectations.js';
import { delegations, passesTargets } from './leaks.js';
import { filesToWatch } from './watched-files.js';

export const DEFAULT_PROOFS = 10;
const MAX_BASELINES = 3;

interface Run extends Observation {
  log: string;
}

export function taskRefused(name: string, reason: string, output = ''): TrvsError {
  const shown = output && `\n\n${keepEnds(output, 6 * KiB).trimEnd()}`;
  return new TrvsError('TASK_REFUSED', `Task ${name} is refused: ${reason}${shown}`, { task: name, reason });
}

async function runTests(task: Task, changes: Change[], executor: Executor): Promise<Run> {
  const { job, observe } = planTests(task, changes);
  const result = await executor.run(job);
  return { ...observe(result), log: testLog(job, result) };
}

/** The first run goes alone, so that a broken task costs one run. */
async function repeat(
  times: number,
  run: () => Promise<Run>,
  isLast: (first: Run) => boolean,
): Promise<Run[]> {
  const first = await run();
  return isLast(first) ? [first] : [first, ...(await Promise.all(Array.from({ length: times - 1 }, run)))];
}

function isBroken({ limit, commands, casesMatched }: Run): boolean {
  return limit !== null || commands.some(({ report }) => report.problem) || casesMatched.includes(false);
}

async function measureEngines(
  { task, source }: Draft,
  executor: Executor,
): Promise<TaskDocument['pinned_engines']> {
  if (task.document.pinned_engines.length === 0) return [];
  const job = engineJob(task, []);
  const result = await executor.run(job);
  return task.document.pinned_engines.map((engine, index) => {
    const outcome = result.outcomes[index];
    if (outcome?.exitCode !== 0)
      throw taskRefused(
        source.name,
        'a pinned command fails on the untouched subject.',
        testLog(job, result),
      );
    return { ...engine, stdout_sha256: sha256(outcome.stdout) };
  });
}

/** Scores a task's solution as a candidate would be scored, and refuses the task unless it earns everything. */
export async function assertFullReward(
  name: string,
  task: Task,
  solution: Buffer,
  finding: Finding | null,
  executor: Executor,
): Promise<void> {
  const host = { sandbox: executor.sandboxKind, toolchain: task.toolchain().facts };
  const { receipt, verdicts, attachments } = await score(
    task,
    submittedRun(solution, finding),
    liveExaminer(task, executor),
    host,
  );
  const full = fullReward(task.document.rubric);
  const breaksOwnRule = Object.values(receipt.evidence).some(({ code }) =>
    /^(pinned_|must_cite_)/.test(code),
  );
  if (receipt.reward === full && receipt.verification.tests === 'pass' && !breaksOwnRule) return;
  const said = (state: string): string[] =>
    SIGNALS.filter((signal) => verdicts[signal].state === state).map((signal) =>
      [`${signal}: ${verdicts[signal].reason}`, ...(verdicts[signal].details ?? [])].join(' '),
    );
  if (receipt.status === 'error')
    throw new TrvsError('SANDBOX_FAILED', `Task ${name} could not be run. ${said('error')[0]}`);
  if (receipt.status === 'invalid') throw taskRefused(name, verdicts.tests.reason);
  throw taskRefused(
    name,
    `its solution earns ${receipt.reward} of ${full}. ${said('fail').join(' ')}`,
    attachments['tests.log'],
  );
}

async function assertNoLeak(name: string, task: Task, solution: Change[], executor: Executor): Promise<void> {
  for (const delegation of delegations(task, solution)) {
    if (!(await passesTargets(task, delegation, executor))) continue;
    const advice =
      'Remove that copy or install a release without the fix; or accept the risk with allow_leak: true (trvs add --allow-leak).';
    throw taskRefused(
      name,
      `its fix leaks. A patch that only hands over to ${delegation.copy} passes every target test. ${advice}`,
    );
  }
}

/** Finds a task's expected results by running it, and throws TASK_REFUSED unless they tell a fix from no fix. */
export async function proveTask(
  draft: Draft,
  executor: Executor,
  proofs: number = DEFAULT_PROOFS,
): Promise<Task> {
  const { solution, finding } = draft;
  const task = sealTask({ ...draft.task.document, watched: filesToWatch(draft.task) }, draft.task.place);
  const { name } = draft.source;
  const applied = verifyPatch(task, solution);
  if (applied.verdict.state !== 'pass')
    throw taskRefused(name, `its solution does not apply. ${applied.verdict.reason}`);
  const dropped =
    applied.dropped.length > 0 ? ` ${applied.verdict.reason} List what the fix needs under editable.` : '';

  const solved = await repeat(proofs, () => runTests(task, applied.kept, executor), isBroken);
  const withSolution = withExpectations(task.document, solved, []);
  for (const run of solved) {
    const { state, reason } = verifyTests(withSolution, run);
    if (state !== 'pass') throw taskRefused(name, `its solution does not pass. ${reason}${dropped}`, run.log);
  }

  const idle = withSolution.tests.find(({ expected }) => expected.length === 0);
  if (idle)
    throw taskRefused(
      name,
      `its solution fails \`${idle.run.join(' ')}\`, where no test passes.${dropped}`,
      solved[0]?.log,
    );

  const settles = (first: Run): boolean =>
    first.limit !== null || !hasTarget(withExpectations(task.document, solved, [first]), [first]);
  const untouched = await repeat(
    Math.min(proofs, MAX_BASELINES),
    () => runTests(task, [], executor),
    settles,
  );
  const document = withExpectations(task.document, solved, untouched);
  if (!hasTarget(document, untouched)) {
    const failing = document.tests.flatMap(({ excused }) => excused);
    const reason =
      failing.length > 0
        ? `its solution fails ${failing.length} of the tests, and makes none pass that did not pass before.${dropped}`
        : 'the untouched subject already passes, so no test is a target. Add a test that fails without the fix.';
    throw taskRefused(name, reason, (failing.length > 0 ? solved : untouched)[0]?.log);
  }

  const proven = sealTask({ ...document, pinned_engines: await measureEngines(draft, executor) }, task.place);
  await assertFullReward(name, proven, solution, finding, executor);
  if (!draft.source.allow_leak) await assertNoLeak(name, proven, applied.kept, executor);
  return proven;
}
