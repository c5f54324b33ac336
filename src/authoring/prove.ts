// Finds a draft's expected results by running it, and refuses it unless they tell a fix from no fix.
import { sha256 } from '../core/ids.js';
import { failFastRemedy } from '../ecosystems/fail-fast.js';
import type { Executor, Job, JobResult } from '../execution/executor.js';
import { withKnownNames } from '../scoring/dated-names.js';
import { runCommands, runTests, type TestRig, type TestRun } from '../scoring/test-run.js';
import { mention } from '../scoring/verdict.js';
import { failuresIn, judgeRun, stoppedVerdict } from '../scoring/verifiers/test-results.js';
import type { ProvedTest } from '../task/data.js';
import type { TaskDocument } from '../task/document.js';
import type { Change } from '../tree/files.js';
import { closedFoldersAdvice } from './closed-folders.js';
import { provedDecoys } from './decoys.js';
import type { Draft } from './draft.js';
import { withEarlyStop } from './early-stop.js';
import { withoutGates } from './exit-code.js';
import { type Expectations, expectationsFrom, hasTarget, type Runs } from './expectations.js';
import { findLeak } from './leaks.js';
import { outputOf, type RefusalKind, TaskRefusal } from './refusal.js';
import type { GivenTest, TestLists } from './spec.js';
import { type AppliedSolution, applySolution, type Survey, surveyDraft } from './survey.js';
import { TargetsStage } from './targets-first.js';
import { withLists } from './test-lists.js';

export const DEFAULT_PROOFS = 10;
/** One run cannot show which tests are unsteady, or change their names. */
const LEAST_PROOFS = 2;
const MAX_BASELINES = 3;

/** All that running a draft found out. */
export interface Proof extends Expectations, Pick<TaskDocument, 'protected' | 'checkers'> {
  /** How many times the solution ran. */
  runs: number;
  /** Whether it was left to this proof to run the targets first or not. */
  choseStages: boolean;
  engines: TaskDocument['pinned_engines'];
  /** An installed copy of the package that passes the targets. */
  leak: string | null;
  /** Of the author's own set-up. The usual ones fail whenever the hidden tests need the fix to compile. */
  failedSetup?: string;
}

function times<T>(count: number, work: () => Promise<T>): Promise<T[]> {
  return Promise.all(Array.from({ length: count }, work));
}

class Prover {
  private readonly draft: Draft;
  private readonly rig: TestRig;
  private readonly solution: AppliedSolution;

  constructor(
    draft: Draft,
    executor: Executor,
    private readonly survey: Survey,
  ) {
    this.draft = { ...draft, document: { ...draft.document, ...survey.checking.rules } };
    const run = (job: Job): Promise<JobResult> =>
      executor.run({ ...job, commands: job.commands.map((command) => ({ ...command, measuresCpu: true })) });
    this.rig = { toolchain: draft.toolchain, executor: { run } };
    this.solution = applySolution(this.draft);
  }

  /** Each kind of run goes alone at first, so that most refusals cost two runs. */
  async prove(proofs: number): Promise<Proof> {
    const { changes } = this.solution;
    const runs: Runs = { solved: [this.survey.run], untouched: [] };
    this.judge(runs);
    runs.untouched.push(await this.run([]));
    runs.bare = await this.runBareIfInDoubt(runs);
    this.judge(runs);
    const baselines = runs.untouched[0]?.limit ? 1 : Math.min(proofs, MAX_BASELINES);
    const [solved, untouched] = await Promise.all([
      times(Math.max(proofs, LEAST_PROOFS) - 1, () => this.run(changes)),
      times(baselines - 1, () => this.run([])),
    ]);
    runs.solved.push(...solved);
    runs.untouched.push(...untouched);
    const found = this.judge(runs);
    const ungated = await withoutGates(this.draft, this.rig, changes, found.tests);
    const tests = await Promise.all(ungated.map((test, index) => this.withShortCuts(test, index, runs)));
    const engines = await this.measureEngines();
    const leak = await findLeak({ ...this.draft, tests }, this.rig, changes);
    const failedSetup = (this.draft.spec.stages.setup && this.survey.run.failedSetup) ?? '';
    const choseStages = this.draft.spec.tests.some(({ runsTargetsFirst }) => runsTargetsFirst === undefined);
    const { rules } = this.survey.checking;
    return { ...rules, ...found, tests, runs: runs.solved.length, choseStages, engines, leak, failedSetup };
  }

  private run(changes: Change[]): Promise<TestRun> {
    return runTests({ ...this.draft, tests: this.survey.tests }, this.rig, changes);
  }

  /** A hidden file that fails to load can keep old tests from being reported, so that they look like the solution's. */
  private async runBareIfInDoubt(runs: Runs): Promise<TestRun | undefined> {
    const { draft, solution, survey } = this;
    const { fromSolution } = expectationsFrom(draft, solution.changes, survey.tests, runs);
    if (!draft.hidden || fromSolution.length === 0) return undefined;
    const document = { ...draft.document, warmed: [] };
    return runTests({ ...draft, document, hidden: null, tests: survey.tests }, this.rig, []);
  }

  private refusal(kind: RefusalKind, reason: string, run?: Pick<TestRun, 'log'>): TaskRefusal {
    const advice =
      kind === 'solution_fails' ? this.solution.advice + closedFoldersAdvice(this.draft.toolchain) : '';
    return new TaskRefusal(this.draft.spec.name, kind, reason + advice, run && outputOf(run));
  }

  private judge(runs: Runs): Expectations {
    const found = expectationsFrom(this.draft, this.solution.changes, this.survey.tests, runs);
    const { lists } = this.draft.spec;
    if (lists) return this.judgeListed(found, lists, runs);
    for (const run of runs.solved) this.assertPasses(found, run);
    for (const run of runs.solved) this.assertNoTestIsHidden(run);
    if (runs.untouched.length > 0 && !hasTarget(this.draft, found, runs.untouched))
      throw this.noTarget(found, runs);
    const idle = found.tests.find(({ expected }) => expected.length === 0);
    if (!idle) return found;
    const reason = `its solution fails \`${idle.run.join(' ')}\`, where no test passes.`;
    throw this.refusal('solution_fails', reason, runs.solved[0]);
  }

  private judgeListed(all: Expectations, lists: TestLists, runs: Runs): Expectations {
    const { problem, ...listed } = withLists(all.tests, lists, runs, this.survey.seen);
    const found = {
      ...all,
      ...listed,
      fromSolution: [],
      excuses: { fails_with_solution: 0, unsteady: 0, only_through_solution: 0 },
    };
    for (const run of runs.solved) this.assertPasses(found, run);
    if (!problem) return found;
    throw this.refusal(
      problem.kind,
      problem.reason,
      runs[problem.kind === 'no_target' ? 'untouched' : 'solved'][0],
    );
  }

  private assertPasses({ tests, watched }: Expectations, run: TestRun): void {
    const { state, reason } = judgeRun(tests, watched, run);
    if (state !== 'pass')
      throw this.refusal(
        run.limit ? 'over_limit' : 'solution_fails',
        `its solution does not pass. ${reason}`,
        run,
      );
    const lost = this.draft.spec.tests.flatMap(({ earlier }, index) => {
      const report =
        run.commands[index] && withKnownNames(run.commands[index].report, earlier?.expected ?? []);
      return earlier?.expected.filter((name) => report?.results.get(name) !== 'pass') ?? [];
    });
    if (lost.length > 0)
      throw this.refusal('solution_fails', `its solution no longer passes ${mention(lost)}.`, run);
  }

  private assertNoTestIsHidden(run: TestRun): void {
    const { document, subject } = this.draft;
    for (const [index, test] of this.survey.tests.entries()) {
      const failures = run.commands[index] ? failuresIn(run.commands[index].report) : [];
      const remedy = failures.length > 0 && failFastRemedy(test.run, document.env, subject);
      if (!remedy) continue;
      const reason = `its runner stops at ${mention(failures)}, which fails with the solution, so the later tests never run. ${remedy}.`;
      throw this.refusal('fails_fast', reason, run);
    }
  }

  private noTarget({ tests, fromSolution }: Expectations, { solved, untouched }: Runs): TaskRefusal {
    if (fromSolution.length > 0) {
      const reason = `its targets exist only through its solution, so no other fix could pass them: ${mention(fromSolution)}. Move them to a test file, or name theirs with --tests.`;
      return this.refusal('target_in_solution', reason, untouched[0]);
    }
    const failing = tests.flatMap(({ excused }) => excused).length;
    if (failing === 0) {
      const reason =
        'the untouched subject already passes, so no test is a target. Add a test that fails without the fix.';
      return this.refusal('no_target', reason, untouched[0]);
    }
    const reason = `its solution fails ${failing} of the tests, and makes none pass that did not pass before.`;
    return this.refusal('solution_fails', reason, solved[0]);
  }

  /** The stop comes last, since a decoy has to be seen to fail in all the tests that it dooms. */
  private async withShortCuts(proved: ProvedTest, index: number, runs: Runs): Promise<ProvedTest> {
    const { draft, rig, solution, survey } = this;
    const { runsTargetsFirst, hasDecoys, mayStopEarly } = draft.spec.tests[index] as GivenTest;
    const wholeRuns = runs.solved.flatMap(({ commands }) => commands[index] ?? []);
    const testFiles = survey.seen.test.length > 0 ? survey.seen.test : survey.checking.testFiles;
    const stages = new TargetsStage(draft, rig, solution.changes, testFiles);
    const test = { ...proved, targets_first: await stages.prove(proved, runsTargetsFirst, wholeRuns) };
    const decoys = hasDecoys ? await provedDecoys(draft, rig, solution.changes, test, survey.checking) : [];
    return mayStopEarly ? withEarlyStop({ ...test, decoys }, wholeRuns, draft.subject) : { ...test, decoys };
  }

  private async measureEngines(): Promise<Proof['engines']> {
    const { engines } = this.draft.spec;
    if (engines.length === 0) return [];
    const digestsWith = async (
      changes: Change[],
      where: string,
    ): Promise<{ digests: string[]; log: string }> => {
      const run = await runCommands(this.draft, this.rig, changes, engines);
      if (stoppedVerdict(run) || run.outcomes.some(({ exitCode }) => exitCode !== 0))
        throw this.refusal('rubric', `a pinned command fails ${where}.`, run);
      return { digests: run.outcomes.map(({ stdout }) => sha256(stdout)), log: run.log };
    };
    const { digests } = await digestsWith([], 'on the untouched subject');
    const solved = await digestsWith(this.solution.changes, 'with the solution');
    if (solved.digests.join() !== digests.join())
      throw this.refusal('rubric', 'with its solution, the output of a pinned command has changed.', solved);
    return engines.map((engine, index) => ({ ...engine, stdout_sha256: digests[index] as string }));
  }
}

/** Throws a TaskRefusal for a draft that is no task. `surveyed` is a first run that has been made already. */
export async function proveDraft(
  draft: Draft,
  executor: Executor,
  proofs: number,
  surveyed?: Survey,
): Promise<Proof> {
  return new Prover(draft, executor, surveyed ?? (await surveyDraft(draft, executor))).prove(proofs);
}
