// What `add`, `mine` and `import` find out for trvs.yaml: how a command reports, and how long it may take.
import { withReport } from '../../ecosystems/steps.js';
import type { CommandOutcome } from '../../execution/workspace.js';
import { detectFormat } from '../../reports/read.js';
import { stoppedVerdict } from '../../scoring/verifiers/test-results.js';
import type { SealedTest } from '../../task/document.js';
import type { TreeView } from '../../tree/files.js';
import { closedFoldersAdvice } from '../closed-folders.js';
import type { Draft } from '../draft.js';
import { outputOf, type RefusalKind, TaskRefusal } from '../refusal.js';
import { applySolution, type Survey } from '../survey.js';

export type MeasuredTest = Pick<SealedTest, 'run' | 'report' | 'timeout'>;
export type MeasureOptions = Partial<Pick<SealedTest, 'report' | 'timeout'>>;

const LONGEST_MEASUREMENT_SECONDS = 1800;
const LEAST_TIMEOUT_SECONDS = 30;
/** A patch may call for what a cache lacks, such as another part of the standard library. */
const LEAST_TIMEOUT_ON_A_CACHE_SECONDS = 240;
const HEADROOM = 10;
const PRINT_A_REPORT =
  'the command prints neither TAP nor JUnit. Make it print one, or write one to the file {report}. With --report exit-code the exit code alone decides, which also pays a patch that exits 0 early.';

/** Rounded up to 30, 60, 120 and so on, so that measuring again gives the same task. */
export function timeoutFor(milliseconds: number): number {
  const steps = Math.ceil(Math.log2((HEADROOM * milliseconds) / 1000 / LEAST_TIMEOUT_SECONDS));
  return LEAST_TIMEOUT_SECONDS * 2 ** Math.max(0, steps);
}

/** The test command to measure. Where nothing tells its format yet, TAP is tried, which a guard may write. */
export function firstGuess(run: string[], tree: TreeView, { report, timeout }: MeasureOptions): MeasuredTest {
  const known = withReport(run, tree);
  const fits = known && (report ?? known.report) === known.report;
  return {
    ...(fits ? known : { run, report: report ?? 'tap' }),
    timeout: timeout ?? LONGEST_MEASUREMENT_SECONDS,
  };
}

/** The guess, as a first run of it has corrected it. */
export function measure(
  guess: MeasuredTest,
  draft: Draft,
  { run }: Survey,
  options: MeasureOptions,
): { test: MeasuredTest; milliseconds: number } {
  const refusal = (kind: RefusalKind, reason: string): TaskRefusal =>
    new TaskRefusal(
      draft.spec.name,
      kind,
      reason + applySolution(draft).advice + closedFoldersAdvice(draft.toolchain),
      outputOf(run),
    );
  const [command] = run.commands;
  if (!command) throw refusal('over_limit', `its solution does not pass. ${stoppedVerdict(run)?.reason}`);
  const { stdout, collected, milliseconds, exitCode }: CommandOutcome = command.outcome;
  const isRead = options.report !== undefined || command.report.problem === null;
  const report = isRead ? guess.report : detectFormat(String(collected ?? stdout));
  if (!report && exitCode === 0) throw refusal('no_report', PRINT_A_REPORT);
  if (!report) throw refusal('solution_fails', 'with the solution, the command fails and reports no test.');
  const least = draft.document.setup.length > 0 ? LEAST_TIMEOUT_ON_A_CACHE_SECONDS : 0;
  return {
    test: { run: guess.run, report, timeout: options.timeout ?? Math.max(least, timeoutFor(milliseconds)) },
    milliseconds,
  };
}
