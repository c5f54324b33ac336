// A first run with the solution, which shows what each command really starts and how that has to be asked to report.
import type { Variables } from '../ecosystems/ecosystem.js';
import { ecosystemsSeen, runnerSeen } from '../ecosystems/sightings.js';
import type { Executor } from '../execution/executor.js';
import { type CommandRun, runTests, type TestRun } from '../scoring/test-run.js';
import { verifyPatch } from '../scoring/verifiers/versions.js';
import type { TestCommand } from '../task/data.js';
import type { SealedTest } from '../task/document.js';
import type { Change } from '../tree/files.js';
import { asksForTapOnStdout, type Draft, guardedCommand } from './draft.js';
import { TaskRefusal } from './refusal.js';
import type { GivenTest } from './spec.js';

export type SurveyedTest = TestCommand & Pick<SealedTest, 'runner'>;

export interface Survey {
  tests: SurveyedTest[];
  /** A run of those tests with the solution. */
  run: TestRun;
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
  env: Variables,
  { outcome, report }: CommandRun,
): { test: SurveyedTest; asksAnew: boolean } {
  const log = outcome.logged ?? '';
  const seen = runnerSeen(log);
  const asked = asksForTapOnStdout(given)
    ? seen?.runner.askForTap?.(seen.sighting, !report.problem, env)
    : undefined;
  const runner = seen ? { name: seen.sighting.name, version: seen.sighting.version } : null;
  return {
    test: { ...guardedCommand(given, ecosystemsSeen(log), env, asked), runner },
    asksAnew: asked !== undefined,
  };
}

export async function surveyDraft(draft: Draft, executor: Executor): Promise<Survey> {
  const { changes } = applySolution(draft);
  const rig = { toolchain: draft.toolchain, executor };
  const first = await runTests(draft, rig, changes);
  const settled = draft.spec.tests.map((given, index) => {
    const run = first.commands[index];
    const unrun = { test: { ...(draft.tests[index] as TestCommand), runner: null }, asksAnew: false };
    return run ? settle(given, draft.document.env, run) : unrun;
  });
  const tests = settled.map(({ test }) => test);
  const isStale = settled.some(({ asksAnew }) => asksAnew);
  return { tests, run: isStale ? await runTests({ ...draft, tests }, rig, changes) : first };
}
