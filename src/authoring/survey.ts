// A first run with the solution, which shows what each command really starts and how that has to be asked to report.
import type { Observation, Variables } from '../ecosystems/ecosystem.js';
import { ecosystemsSeen, observationIn, runnerSeen } from '../ecosystems/sightings.js';
import { stepsOf } from '../ecosystems/steps.js';
import type { Executor } from '../execution/executor.js';
import { type CommandRun, runTests, type TestRig, type TestRun } from '../scoring/test-run.js';
import { verifyPatch } from '../scoring/verifiers/versions.js';
import type { TestCommand } from '../task/data.js';
import type { SealedTest } from '../task/document.js';
import { type Change, stackTrees, type TreeView } from '../tree/files.js';
import { NO_FILES } from '../tree/snapshot.js';
import { type Checking, findChecking } from './checking.js';
import { asksForTapOnStdout, type Draft, guardedCommand, surveyCommand } from './draft.js';
import { TaskRefusal } from './refusal.js';
import type { GivenTest } from './spec.js';

export type SurveyedTest = TestCommand & Pick<SealedTest, 'runner' | 'libraries'>;

export interface Survey {
  tests: SurveyedTest[];
  /** A run of those tests with the solution. */
  run: TestRun;
  checking: Checking;
  seen: Observation;
}

export interface AppliedSolution {
  changes: Change[];
  /** The files of it that a patch may not change. */
  dropped: string[];
  /** What to add to a refusal that those may have caused. */
  advice: string;
}

export function applySolution(draft: Draft): AppliedSolution {
  const { verdict, kept, dropped, litter } = verifyPatch(draft, draft.spec.solution);
  if (verdict.state !== 'pass')
    throw new TaskRefusal(
      draft.spec.name,
      'does_not_apply',
      `its solution does not apply. ${verdict.reason}`,
    );
  const lost = [...dropped, ...litter];
  const advice =
    lost.length > 0 ? ` ${verdict.reason} List what the fix needs under editable (--editable).` : '';
  return { changes: kept, dropped: lost, advice };
}

/** The variables that a runner needs in order to report, where its command could be given no option for that. */
function askedOf(given: GivenTest, env: Variables, run: CommandRun | undefined): Variables | undefined {
  if (!run || !asksForTapOnStdout(given)) return undefined;
  const seen = runnerSeen(run.outcome.logged ?? '');
  return seen?.runner.askForTap?.(seen.sighting, !run.report.problem, env);
}

/** Keeps the guards that found a process to start in. */
function settle(
  given: GivenTest,
  { document: { env }, subject }: Draft,
  libraries: string[],
  { outcome }: CommandRun,
  asked: Variables | undefined,
): SurveyedTest {
  const log = outcome.logged ?? '';
  const seen = runnerSeen(log);
  const named = stepsOf(given.run, subject).find(({ runner }) => runner?.lastWords.length === 0)?.runner;
  const unguarded = named ? { name: named.name, version: null } : null;
  const runner = seen ? { name: seen.sighting.name, version: seen.sighting.version } : unguarded;
  const own = {
    ...asked,
    ...(given.isGuarded && libraries.length > 0 && { TRVS_GUARD_WATCH: libraries.join('\n') }),
  };
  return { ...guardedCommand(given, ecosystemsSeen(log), env, own), runner, libraries };
}

/** An older runner than any that was tried is accepted where its guard sees it to the end. */
function assertRunnersAreSupported({ spec }: Draft, run: TestRun): void {
  for (const { outcome, canaries } of run.commands) {
    const { runner, sighting } = runnerSeen(outcome.logged ?? '') ?? {};
    const [oldest, version] = [runner?.oldest, sighting?.version];
    if (!oldest || !version || runner?.lastWords.every((kind) => canaries.get(kind))) continue;
    if (version.localeCompare(oldest, 'en', { numeric: true }) >= 0) continue;
    const reason = `its tests run under ${runner?.name} ${version}, in which the guard does not work. Upgrade it to ${oldest} or later, or set canaries: false and have it print a report.`;
    throw new TaskRefusal(spec.name, 'old_runner', reason, run.log);
  }
}

function wholeTreeOf({ hidden, subject }: Draft): TreeView {
  return stackTrees([hidden ?? NO_FILES, subject]);
}

/** A command that is to be scored without a guard gets one for a run of its own, since only a guard sees what loads. */
async function logOf(draft: Draft, rig: TestRig, changes: Change[], first: TestRun): Promise<string> {
  const unguarded = draft.spec.tests
    .filter(({ isGuarded }) => !isGuarded)
    .map((test) => surveyCommand({ ...test, isGuarded: true }, wholeTreeOf(draft), draft.document.env));
  const more = unguarded.length > 0 ? (await runTests(draft, rig, changes, unguarded)).commands : [];
  return [...first.commands, ...more].map(({ outcome }) => outcome.logged ?? '').join('\n');
}

export async function surveyDraft(draft: Draft, executor: Executor): Promise<Survey> {
  const { changes } = applySolution(draft);
  const rig = { toolchain: draft.toolchain, executor };
  const first = await runTests(draft, rig, changes);
  assertRunnersAreSupported(draft, first);
  const { env } = draft.document;
  const asked = draft.spec.tests.map((given, index) => askedOf(given, env, first.commands[index]));
  // A guard may get into a runner only as its reporter, and see what it loads only then.
  const asking = draft.spec.tests.map((given, index) =>
    surveyCommand(given, wholeTreeOf(draft), env, asked[index]),
  );
  const run = asked.some(Boolean) ? await runTests({ ...draft, tests: asking }, rig, changes) : first;
  const seen = observationIn(await logOf(draft, rig, changes, run));
  const checking = await findChecking(draft, changes, seen);
  const tests = draft.spec.tests.map((given, index) => {
    const command = run.commands[index];
    return command
      ? settle(given, draft, checking.libraries, command, asked[index])
      : { ...(draft.tests[index] as TestCommand), runner: null, libraries: [] };
  });
  return { tests, checking, seen, run };
}
