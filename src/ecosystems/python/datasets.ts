// How the data sets of the SWE-bench family run a Python project's tests, and where their images keep its environment.
import { posix } from 'node:path';
import { isWithin, type TreeView } from '../../tree/files.js';
import type { Variables } from '../ecosystem.js';
import { moduleOfId } from './test-ids.js';

export interface RowCommand {
  run: string[];
  env?: Variables;
}

const MAX_FILES_NAMED = 20;
const FROM_WORKSPACE = { PYTHONPATH: '{workspace}' };
const PYTEST: RowCommand = { run: ['pytest', '{tests}'] };
/** These projects ask for workers in their settings. */
const IN_ONE_PROCESS: RowCommand = { run: ['pytest', '-n0', '{tests}'] };
/** What Sphinx's tox.ini runs, in an environment that tox would leave as it is. */
const AS_TOX = ['python', '-X', 'dev', '-m', 'pytest'];
const DJANGO = ['python', 'tests/runtests.py', '--settings=test_sqlite', '--parallel', '1', '{labels}'];

const SWE_BENCH: Record<string, RowCommand> = {
  'django/django': { run: DJANGO },
  'sphinx-doc/sphinx': { run: [...AS_TOX, '{tests}'] },
  'sympy/sympy': {
    run: ['python', 'bin/test', '-C', '--verbose', '{tests}'],
    env: { PYTHONWARNINGS: 'ignore::UserWarning,ignore::SyntaxWarning' },
  },
};

const SWE_GYM: Record<string, RowCommand> = {
  'bokeh/bokeh': IN_ONE_PROCESS,
  'conan-io/conan': { ...IN_ONE_PROCESS, env: FROM_WORKSPACE },
  'dask/dask': IN_ONE_PROCESS,
  'facebookresearch/hydra': PYTEST,
  'getmoto/moto': IN_ONE_PROCESS,
  'hypothesisworks/hypothesis': IN_ONE_PROCESS,
  'iterative/dvc': PYTEST,
  'modin-project/modin': IN_ONE_PROCESS,
  'pandas-dev/pandas': PYTEST,
  'project-monai/monai': PYTEST,
  'pydantic/pydantic': PYTEST,
  'python/mypy': IN_ONE_PROCESS,
};

export function isOfSweGym(repo: string): boolean {
  return Object.hasOwn(SWE_GYM, repo.toLowerCase());
}

/** mypy's cases are data, and one test file runs thousands of them. */
function withCases({ run, env }: RowCommand, ids: string[]): RowCommand {
  const cases = new Set(ids.flatMap((id) => /^mypyc?\/test\/.*::([\w-]+)$/.exec(id)?.[1] ?? []));
  const isAll = cases.size > 0 && ids.every((id) => /^mypyc?\/test\//.test(id));
  return { run: isAll ? [...run, '-k', [...cases].join(' or ')] : run, env };
}

/** For a row that brings no command of its own. `ids` are the tests that it lists. */
export function commandOfRepository(repo: string, ids: string[]): RowCommand {
  const known = new Map(Object.entries({ ...SWE_BENCH, ...SWE_GYM }));
  return withCases(known.get(repo.toLowerCase()) ?? PYTEST, ids);
}

/** SWE-smith's lists show how their tests are run. There is none for another language. */
export function commandOfLists(ids: string[]): RowCommand | undefined {
  const run = ['pytest', '--disable-warnings', '--continue-on-collection-errors', '{tests}'];
  if (ids.some((id) => /^[^[]*\.\w+::/.test(id))) return withCases({ run }, ids);
  return ids.some(moduleOfId) ? { run: ['python', '-m', 'unittest', '{labels}'] } : undefined;
}

/** A row's own words, for a sandbox in which nothing can be installed and no locale can be made. */
export function adaptCommand({ run, env = {} }: RowCommand): RowCommand {
  const kept = Object.entries(env).filter(([name]) => !/^(?:LANG|LANGUAGE|LC_ALL)$/.test(name));
  const isTox = run[0] === 'tox' && run.includes('--current-env') && run.includes('--');
  return {
    run: isTox ? [...AS_TOX, ...run.slice(run.indexOf('--') + 1)] : run,
    env: Object.fromEntries(kept),
  };
}

/** An image has the project installed. On a host, the workspace has to be put on Python's path. */
export function onHost({ run: [program = '', ...words], env }: RowCommand): RowCommand {
  if (program === 'pytest') return { run: ['python3', '-m', 'pytest', ...words], env };
  if (program !== 'python' && !program.endsWith('.py')) return { run: [program, ...words], env };
  const start = program === 'python' ? ['python3'] : ['python3', program];
  return { run: [...start, ...words], env: words.includes('-m') ? env : { ...FROM_WORKSPACE, ...env } };
}

/** What `{tests}` stands for: the files that some ids name, or their folders where those are many. */
export function filesOfIds(ids: string[], tree: TreeView): string[] {
  const named = [...new Set(ids.map((id) => id.split('::', 1)[0] as string))].filter((file) =>
    tree.modeOf(file),
  );
  if (named.length <= MAX_FILES_NAMED) return named.sort();
  const places = [
    ...new Set(
      named.map((file) =>
        /(?:^|\/)test[^/]+\.py$/.test(file) && file.includes('/') ? posix.dirname(file) : file,
      ),
    ),
  ];
  return places.filter((place) => !places.some((outer) => outer !== place && isWithin(place, outer))).sort();
}

/** What `{labels}` stands for: the modules that some ids name, and those that a test patch changes. */
export function modulesOfIds(ids: string[], changed: string[], tree: TreeView): string[] {
  const files = [...new Set(ids.flatMap((id) => moduleOfId(id) ?? []))]
    .map((module) => `${module.replaceAll('.', '/')}.py`)
    .flatMap((file) => [`tests/${file}`, file].find((one) => tree.modeOf(one)) ?? []);
  const modules = changed.filter((file) => /^[\w/]+\.py$/.test(file) && !file.endsWith('/runtests.py'));
  return [...new Set([...files, ...modules])].sort();
}

/** A script that takes labels looks for them beside itself. */
export function labelOf(file: string, run: string[]): string | undefined {
  const script = run.find((word) => word.endsWith('.py'));
  const folder = script ? `${posix.dirname(posix.normalize(script))}/` : '';
  if (!file.endsWith('.py')) return undefined;
  return (file.startsWith(folder) ? file.slice(folder.length) : file)
    .replace(/(?:\/__init__)?\.py$/, '')
    .replaceAll('/', '.');
}

/** The shell text that activates the environment of such an image, which `has` looks into. */
export function activationIn(has: (path: string) => boolean): string | undefined {
  const prefix = ['/opt/miniconda3', '/opt/conda'].find((one) => has(`${one}/envs/testbed`));
  if (!prefix) return undefined;
  const script = `${prefix}/bin/activate`;
  return has(script)
    ? `. ${script} && conda activate testbed`
    : `export PATH=${prefix}/envs/testbed/bin:$PATH`;
}

/** The data sets install a project again for every run. Only a change to compiled code needs that. */
export function rebuildFor(fixed: string[], subject: TreeView): string[] | undefined {
  const isCompiled = fixed.some((file) => /\.(?:pyx|pxd|pxi|c|cc|cpp|h|hpp)(?:\.in|\.tp)?$/.test(file));
  return isCompiled && subject.modeOf('setup.py')
    ? ['python', 'setup.py', 'build_ext', '--inplace']
    : undefined;
}
