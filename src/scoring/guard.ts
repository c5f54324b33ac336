// The host's side of the guards in guards/: what a test command is given, and what its log says.
import fs from 'node:fs';
import path from 'node:path';
import { shippedPath } from '../core/locations.js';
import type { TestReport } from '../reports/read.js';

export const GUARD_LOG = 'guard.log';

interface Language {
  folder: string;
  program: RegExp;
  env(taskEnv: Record<string, string>): Record<string, string>;
}

const LANGUAGES: Language[] = [
  {
    folder: 'node',
    program: /^(?:node(?:js)?|npm|npx|pnpm|yarn|tsx|tape|jest|_?mocha|vitest)$|\.[cm]?js$/,
    env: ({ NODE_OPTIONS = '' }) => ({
      NODE_OPTIONS: `--require "{inputs}/preload.cjs" ${NODE_OPTIONS}`.trimEnd(),
    }),
  },
  {
    folder: 'python',
    program: /^(?:python|pypy|py\.?test)[\d.-]*$|\.py$/,
    env: ({ PYTHONPATH }) => ({ PYTHONPATH: PYTHONPATH ? `{inputs}:${PYTHONPATH}` : '{inputs}' }),
  },
];

const sources = new Map<Language, Record<string, string>>();

function filesOf(language: Language): Record<string, string> {
  let files = sources.get(language);
  if (!files) {
    const folder = shippedPath('guards', language.folder);
    const names = fs.readdirSync(folder).filter((name) => name.includes('.'));
    files = Object.fromEntries(names.map((name) => [name, fs.readFileSync(`${folder}/${name}`, 'utf8')]));
    sources.set(language, files);
  }
  return files;
}

/** The files and variables that load a guard into a command. A shell or `make` could start either language. */
export function guardFor(
  run: string[],
  taskEnv: Record<string, string>,
  tapOnStdout: boolean,
): { files: Record<string, string>; env: Record<string, string> } {
  const own = LANGUAGES.filter(({ program }) => program.test(path.basename(run[0] ?? '')));
  const languages = own.length > 0 ? own : LANGUAGES;
  const settings = {
    TRVS_GUARD_LOG: `{exchange}/${GUARD_LOG}`,
    ...(tapOnStdout && { TRVS_GUARD_REPORT: 'tap' }),
  };
  return {
    files: Object.assign({}, ...languages.map(filesOf)),
    env: Object.assign(settings, ...languages.map((language) => language.env(taskEnv))),
  };
}

/** Whether each kind of check that a run's guards mentioned held, in every process. */
export function readGuardLog(log: string, report: TestReport): Map<string, boolean> {
  const kinds = new Map<string, { broken: boolean; unfinished: number; passes?: number }>();
  for (const [, state, kind = '', count] of log.matchAll(
    /^(armed|held|broken|counted) ([a-z:-]{1,40})(?: (\d{1,9}))?$/gm,
  )) {
    const seen = kinds.get(kind) ?? { broken: false, unfinished: 0 };
    kinds.set(kind, seen);
    if (state === 'broken') seen.broken = true;
    else if (state === 'counted') seen.passes = (seen.passes ?? 0) + Number(count);
    else seen.unfinished += state === 'armed' ? 1 : -1;
  }
  const outcomes = [...report.results.values()];
  const reported = outcomes.filter((outcome) => outcome === 'pass').length;
  const held = new Map<string, boolean>();
  for (const [kind, { broken, unfinished, passes = reported }] of kinds) {
    held.set(kind, !broken && unfinished <= 0 && passes >= reported);
  }
  if (held.size === 0) return held;
  const hidesFailure = log.includes('failed test\n') && !outcomes.includes('fail');
  return held.set('report:failures', !hidesFailure).set('report:twins', !hasSkippedTwin(report));
}

/** Source that declares `test.only` under a real test's name passes in its place, and the real one is skipped. */
function hasSkippedTwin({ results }: TestReport): boolean {
  return [...results].some(
    ([name, outcome]) => outcome === 'skip' && results.get(name.replace(/ \(\d+\)$/, '')) === 'pass',
  );
}

// Each guard's last word. The other checks may stay silent: a fix need not load what the solution loads.
const REQUIRED = /:finish$|^pytest:report$|^vitest:canary$/;

/** The checks that held with the solution and did not hold now. */
export function brokenCanaries(proved: string[], seen: Map<string, boolean>): string[] {
  return proved.filter((kind) => !(seen.get(kind) ?? !REQUIRED.test(kind)));
}
