import { printableLine } from '../core/text.js';
import type { Blame, OwnAnswer, Trial } from './card/row.js';
import type { ClientRun } from './client/launch.js';
import { TOKEN_PREFIX } from './server/issuer.js';
import type { Exchange } from './server/settings.js';
import { isObject } from './server/wire.js';
import { REQUEST_LIMIT } from './stage.js';

export interface RowGrade {
  status: 'pass' | 'fail' | 'skip';
  reason?: string;
}

/** All that the tunnel saw of one trial: the client's side of each launch, and the server's side. */
export interface TrialRecord {
  own: boolean;
  runs: ClientRun[];
  exchanges: Exchange[];
  token: string;
  deadlineSeconds: number;
}

const EXCERPT_LENGTH = 160;
const DECISIVE_METHOD = {
  check: 'tools/list',
  list: 'tools/list',
  login: 'tools/list',
  'list-all': 'prompts/list',
  call: 'tools/call',
  read: 'resources/read',
  prompt: 'prompts/get',
};

function outputOf({ stdout, stderr }: ClientRun): string {
  return `${stderr}\n${stdout}`;
}

function excerpt(text: string): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return `"${line.length > EXCERPT_LENGTH ? `${line.slice(0, EXCERPT_LENGTH)}…` : line}"`;
}

function reportOf({ stdout }: ClientRun): OwnAnswer {
  try {
    const report = JSON.parse(stdout);
    return isObject(report) ? report : {};
  } catch {
    return {};
  }
}

function endingProblem(
  trial: Trial,
  run: ClientRun,
  { exchanges, deadlineSeconds }: TrialRecord,
): string | undefined {
  if (!run.stopped) return run.signal ? `the client died of ${run.signal}` : undefined;
  if (exchanges.length >= REQUEST_LIMIT) return `the client was still asking after ${REQUEST_LIMIT} requests`;
  const hint = trial.silent ? '; its command can take a short timeout from {timeout}' : '';
  return `the client did not exit in ${deadlineSeconds} s${hint}`;
}

function lastRefusal({ exchanges }: TrialRecord): string {
  // An old server refuses the era probe as a matter of course.
  const last = exchanges.findLast(({ refusal, subject }) => refusal && subject !== 'server/discover');
  return last ? `; the server refused ${excerpt(last.subject)}: ${last.refusal}` : '';
}

function isStruck({ exchanges }: TrialRecord): boolean {
  return exchanges.some(({ struck }) => struck);
}

/** What the client has to ask for before its exit code says anything about this trial. */
function unreached(trial: Trial, seen: TrialRecord): string | undefined {
  const { task = { action: 'check' }, server, red } = trial;
  if (trial.credential === 'missing-file') return undefined;
  if ((server?.twist || server?.oauth) && !trial.unlessMet && !isStruck(seen)) {
    return red ? 'the fault' : 'what this row is about';
  }
  if (task.action === 'probe' || (red && (server?.twist || server?.oauth))) return undefined;
  const method = DECISIVE_METHOD[task.action];
  const answered = seen.exchanges.filter(
    ({ subject, status = 200, refusal }) => subject === method && status === 200 && !refusal,
  );
  return answered.length < seen.runs.length ? `an answer to ${method}` : undefined;
}

function blameProblem({ gate, layers, fact }: Blame, run: ClientRun): string | undefined {
  const report = reportOf(run);
  if (run.exitCode !== 1 || report.ok !== false) {
    return `the client exited ${run.exitCode} without a red report: ${excerpt(outputOf(run))}`;
  }
  if (gate === undefined) return undefined;
  const cause = typeof report.cause === 'string' ? report.cause : '';
  if (report.gate !== gate || !layers?.some((layer) => layer === report.layer)) {
    return `the client blamed gate${report.gate} ${report.layer}, not gate${gate} ${layers?.join(' or ')}: ${excerpt(cause)}`;
  }
  if (cause === '') return 'the client gave no cause';
  const namesFact = cause.toLowerCase().includes(fact?.toLowerCase() ?? '');
  return namesFact ? undefined : `the cause leaves out "${fact}": ${excerpt(cause)}`;
}

function redProblem(trial: Trial, red: Blame, run: ClientRun, seen: TrialRecord): string | undefined {
  if (run.exitCode === 0) return 'false green: the client exited 0';
  if (!trial.silent && /\btimed out\b/i.test(outputOf(run))) {
    return `the client blamed a timeout: ${excerpt(outputOf(run))}`;
  }
  if (trial.credential === 'missing-file' && seen.exchanges.length > 0)
    return 'the client went on without its credential';
  return seen.own ? blameProblem(red, run) : undefined;
}

function requestProblem(
  { includes, excludes }: Trial,
  run: ClientRun,
  { exchanges }: TrialRecord,
): string | undefined {
  if (includes && !exchanges.some(includes.matches))
    return `incomplete: the client exited ${run.exitCode} and never sent ${includes.what}`;
  return excludes && exchanges.some(excludes.matches) ? `the client sent ${excludes.what}` : undefined;
}

function greenProblem(run: ClientRun, seen: TrialRecord): string | undefined {
  if (!seen.own || reportOf(run).ok === true) return undefined;
  return `the client exited 0 without a green report: ${excerpt(run.stdout)}`;
}

/** Leaves out the receipt, which repeats the arguments whatever the server answered. */
function reportedText(run: ClientRun): string {
  return JSON.stringify({ ...reportOf(run), receipt: undefined });
}

function outputProblem(trial: Trial, run: ClientRun, { own, token }: TrialRecord): string | undefined {
  const tokens = [TOKEN_PREFIX, ...(trial.credential ? [token] : [])];
  if (tokens.some((text) => outputOf(run).includes(text))) return 'the client printed its token';
  const shown = own ? reportedText(run) : outputOf(run);
  const missing = [trial.shows, ...(own ? (trial.reports ?? []) : [])].find(
    (text) => text && !shown.includes(text),
  );
  return missing && `the output leaves out ${missing}: ${excerpt(shown)}`;
}

function launchProblem(trial: Trial, run: ClientRun, seen: TrialRecord): string | undefined {
  const ending = endingProblem(trial, run, seen);
  if (ending) return ending;
  if (!trial.red && run.exitCode !== 0) {
    return `false red: the client exited ${run.exitCode}${lastRefusal(seen)}: ${excerpt(outputOf(run))}`;
  }
  const missed = unreached(trial, seen);
  if (missed) return `the client exited ${run.exitCode} and never reached ${missed}${lastRefusal(seen)}`;
  const problem = trial.red ? redProblem(trial, trial.red, run, seen) : greenProblem(run, seen);
  return problem ?? requestProblem(trial, run, seen) ?? outputProblem(trial, run, seen);
}

export function failure(reason: string): RowGrade {
  return { status: 'fail', reason: printableLine(reason).toWellFormed() };
}

export function judge(trial: Trial, seen: TrialRecord): RowGrade {
  const problem =
    seen.runs.map((run) => launchProblem(trial, run, seen)).find(Boolean) ??
    trial.receipts?.problem(seen.runs.map(reportOf));
  if (problem) return failure(problem);
  return trial.unlessMet && !isStruck(seen)
    ? { status: 'skip', reason: trial.unlessMet }
    : { status: 'pass' };
}
