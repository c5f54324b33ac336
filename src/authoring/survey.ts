// A first run with the solution, which shows what each command really starts and how that has to be asked to report.
import type { Observation } from '../ecosystems/ecosystem.js';
import { ecosystemsSeen, observationIn, runnerSeen } from '../ecosystems/sightings.js';
import { stepsOf } from '../ecosystems/steps.js';
import type { Executor } from '../execution/executor.js';
import { type CommandRun, runTests, type TestRig, type TestRun } from '../scoring/test-run.js';
import { verifyPatch } from '../scoring/verifiers/versions.js';
import type { TestCommand } from '../task/data.js';
import type { SealedTest } from '../task/document.js';
import { type Change, stackTrees } from '../tree/files.js';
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

/** Keeps the guards that found a process to start in, and adds what the runner needs to report. */
function settle(
  given: GivenTest,
  { document: { env }, subject }: Draft,
  libraries: string[],
  { outcome, report }: CommandRun,
): { test: SurveyedTest; asksAnew: boolean } {
  const log = outcome.logged ?? '';
  const seen = runnerSeen(log);
  const asked = asksForTapOnStdout(given)
    ? seen?.runner.askForTap?.(seen.sighting, !report.problem, env)
    : undefined;
  const named = stepsOf(given.run, subject).find(({ runner }) => runner?.lastWords.length === 0)?.runner;
  const unguarded = named ? { name: named.name, version: null } : null;
  const runner = seen ? { name: seen.sighting.name, version: seen.sighting.version } : unguarded;
  const own = {
    ...asked,
    ...(given.isGuarded && libraries.length > 0 && { TRVS_GUARD_WATCH: libraries.join('\n') }),
  };
  return {
    test: { ...guardedCommand(given, ecosystemsSeen(log), env, own), runner, libraries },
    asksAnew: asked !== undefined,
  };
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

/** A command that is to be scored without a guard gets one for a run of its own, since only a guard sees what loads. */
async function logOf(draft: Draft, rig: TestRig, changes: Change[], first: TestRun): Promise<string> {
  const tree = stackTrees([draft.hidden ?? NO_FILES, draft.subject]);
  const unguarded = draft.spec.tests
    .filter(({ isGuarded }) => !isGuarded)
    .map((test) => surveyCommand({ ...test, isGuarded: true }, tree, draft.document.env));
  const more = unguarded.length > 0 ? (await runTests(draft, rig, changes, unguarded)).commands : [];
  return [...first.commands, ...more].map(({ outcome }) => outcome.logged ?? '').join('\n');
}

export async function surveyDraft(draft: Draft, executor: Executor): Promise<Survey> {
  const { changes } = applySolution(draft);
  const rig = { toolchain: draft.toolchain, executor };
  const first = await runTests(draft, rig, changes);
  assertRunnersAreSupported(draft, first);
  const seen = observationIn(await logOf(draft, rig, changes, first));
  const checking = await findChecking(draft, changes, seen);
  const settled = draft.spec.tests.map((given, index) => {
    const run = first.commands[index];
    const unrun = {
      test: { ...(draft.tests[index] as TestCommand), runner: null, libraries: [] },
      asksAnew: false,
    };
    return run ? settle(given, draft, checking.libraries, run) : unrun;
  });
  const tests = settled.map(({ test }) => test);
  const isStale = settled.some(({ asksAnew }) => asksAnew);
  return { tests, checking, seen, run: isStale ? await runTests({ ...draft, tests }, rig, changes) : first };
}
