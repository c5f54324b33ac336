// Selection can change what a test does, so the targets have to pass alone with the fix, and fail alone without it.
import { type Selection, selectionsOf } from '../ecosystems/selection.js';
import { type CommandRun, runTests, type TestRig, type TestRun } from '../scoring/test-run.js';
import { missedTargets } from '../scoring/verifiers/test-results.js';
import { firstCommandOf } from '../scoring/verifiers/tests.js';
import type { ProvedTest } from '../task/data.js';
import type { Change } from '../tree/files.js';
import type { Draft } from './draft.js';
import { TaskRefusal } from './refusal.js';

/** A right patch runs the stage twice more, once for its decoy. With one in four right, it pays up to 0.8. */
const MOST_CPU_SHARE = 0.75;
/** With fewer tests left out, a small difference is noise, and would give the same source two ids. */
const LEAST_LEFT_OUT = 10;
/** A difference of this much is no noise. */
const LEAST_CPU_SAVED_MS = 150;
const PLAIN_SAVING = { share: 1 / 3, milliseconds: 1000 };

function least(runs: CommandRun[], measure: 'milliseconds' | 'cpuMilliseconds'): number {
  return Math.min(...runs.map(({ outcome }) => outcome[measure] ?? Number.POSITIVE_INFINITY));
}

function testsRunIn([run]: CommandRun[]): number {
  return [...(run?.report.results.values() ?? [])].filter((status) => status !== 'skip').length;
}

export function pays(alone: CommandRun[], whole: CommandRun[]): boolean {
  const [time, wholeTime] = [least(alone, 'milliseconds'), least(whole, 'milliseconds')];
  if (time <= PLAIN_SAVING.share * wholeTime && wholeTime - time >= PLAIN_SAVING.milliseconds) return true;
  const [cpu, wholeCpu] = [least(alone, 'cpuMilliseconds'), least(whole, 'cpuMilliseconds')];
  const isReal =
    testsRunIn(whole) - testsRunIn(alone) >= LEAST_LEFT_OUT || wholeCpu - cpu >= LEAST_CPU_SAVED_MS;
  return isReal && cpu / wholeCpu <= MOST_CPU_SHARE;
}

/** Whether any selection could pay, which spares most small suites the runs that would show it. */
function mayPay({ targets }: ProvedTest, whole: CommandRun[]): boolean {
  const others = testsRunIn(whole) - targets.length;
  return others >= LEAST_LEFT_OUT || (others > 0 && least(whole, 'milliseconds') > PLAIN_SAVING.milliseconds);
}

type Trial = { alone: CommandRun[] } | { problem: string; run?: TestRun };

export class TargetsStage {
  constructor(
    private readonly draft: Draft,
    private readonly rig: TestRig,
    private readonly solution: Change[],
    private readonly testFiles: string[],
  ) {}

  /** `whole` are runs of the command with the solution. Where `isAsked` is undefined, their cost decides. */
  async prove(
    test: ProvedTest,
    isAsked: boolean | undefined,
    whole: CommandRun[],
  ): Promise<Selection | null> {
    if (test.targets.length === 0 || !(isAsked ?? mayPay(test, whole))) return null;
    let trial: Trial = { problem: `\`${test.run.join(' ')}\` cannot be told to run only some tests` };
    for (const selection of selectionsOf(test, this.draft, this.testFiles)) {
      trial = await this.tryOut(firstCommandOf({ ...test, targets_first: selection }));
      if ('alone' in trial) return isAsked || pays(trial.alone, whole) ? selection : null;
    }
    if (!isAsked) return null;
    const reason = `${trial.problem}. Remove targets_first.`;
    throw new TaskRefusal(this.draft.spec.name, 'targets_not_alone', reason, trial.run?.log);
  }

  private async tryOut(stage: ProvedTest): Promise<Trial> {
    const run = (changes: Change[]): Promise<TestRun> => runTests(this.draft, this.rig, changes, [stage]);
    const [untouched, ...solved] = await Promise.all([run([]), run(this.solution), run(this.solution)]);
    const failed = solved.find((one) => missedTargets([stage], one).length > 0);
    if (failed) return { problem: 'run alone, its targets fail with the solution', run: failed };
    if (missedTargets([stage], untouched).length === 0)
      return { problem: 'run alone, its targets pass without a fix', run: untouched };
    return { alone: solved.flatMap(({ commands }) => commands) };
  }
}
