// npm, pnpm and Yarn: which scripts of a package.json a command runs.
import { posix } from 'node:path';
import { shellWord } from '../../core/text.js';
import { parseJsonObject, type TreeView } from '../../tree/files.js';
import type { Expansion, Step, Variables } from '../ecosystem.js';
import { inWorkspace, valuesOf } from '../runner-words.js';

const FOLDER_OPTIONS = ['--prefix', '--cwd', '--dir', '-C'];
const RUNS_SEVERAL = /^(?:npm-run-all2?|run-[sp])$/;

// There is no network in the sandbox, so a manager that looks for another release of itself only wastes minutes.
const OFFLINE: Record<string, Variables> = {
  npm: { npm_config_update_notifier: 'false' },
  pnpm: {
    COREPACK_ENABLE_NETWORK: '0',
    npm_config_update_notifier: 'false',
    npm_config_manage_package_manager_versions: 'false',
    npm_config_package_manager_strict: 'false',
    npm_config_verify_deps_before_run: 'false',
    pnpm_config_pm_on_fail: 'ignore',
    pnpm_config_verify_deps_before_run: 'false',
  },
  yarn: { COREPACK_ENABLE_NETWORK: '0', SKIP_YARN_COREPACK_CHECK: '1' },
};

function managerOf({ words }: Step): string {
  return posix.basename(words[0] ?? '').replace(/^(p?np)x$/, '$1m');
}

export function offlineVariables(steps: Step[]): Variables {
  const managers = steps.map(managerOf).filter((name) => Object.hasOwn(OFFLINE, name));
  return Object.assign({}, ...managers.map((name) => OFFLINE[name]));
}

/** The names of the scripts that a command asks for, and the words that it passes on. */
function requestOf({
  words: [program = '', ...words],
}: Step): { names: string[]; passed: string[] } | undefined {
  const plain = words.filter(
    (word, at) => !word.startsWith('-') && !FOLDER_OPTIONS.includes(words[at - 1] ?? ''),
  );
  const name = posix.basename(program);
  if (RUNS_SEVERAL.test(name)) return { names: plain, passed: [] };
  const isManager = /^(?:p?npm|yarn)$/.test(name);
  const [first = '', second] = plain;
  const asked = /^run(?:-script)?$/.test(first) ? second : first;
  const script = isManager ? asked : name === 'node' ? valuesOf('--run', words)[0] : undefined;
  if (script === undefined) return undefined;
  const passed = words.slice(words.lastIndexOf(script) + 1).filter((word) => word !== '--');
  return { names: [/^ts?t?$/.test(script) && script === first ? 'test' : script], passed };
}

/** Scripts before and after the one that is asked for are left out: they mostly lint or build. */
export function packageScriptsOf(step: Step, tree: TreeView): Expansion[] | undefined {
  const request = requestOf(step);
  if (!request) return undefined;
  const [entered = ''] = FOLDER_OPTIONS.flatMap((option) => valuesOf(option, step.words));
  const folder = inWorkspace(step.folder, entered);
  const manifest = parseJsonObject(tree.read(posix.join(folder, 'package.json')));
  const scripts = new Map(Object.entries(manifest?.scripts ?? {}));
  const texts = request.names.map((name) => scripts.get(name)).filter((text) => typeof text === 'string');
  if (texts.length === 0) return undefined;
  return texts.map((text) => ({ text: [text, ...request.passed.map(shellWord)].join(' '), folder }));
}

function withPackagePrograms(text: string, words: string[]): string[] {
  return ['sh', '-c', `PATH="$PWD/node_modules/.bin:$PATH"; ${text} "$@"`, 'sh', ...words];
}

/** Only for the plain forms, in which the package manager does no more than put its programs on PATH. */
export function withoutPackageManager([program, ...words]: string[], tree: TreeView): string[] | undefined {
  const [first = '-'] = words;
  if (program === 'npx') return first.startsWith('-') ? undefined : withPackagePrograms('exec', words);
  const [name = '', separator = '--', ...passed] = first === 'run' ? words.slice(1) : words;
  if (program !== 'npm' || separator !== '--') return undefined;
  const scripts = new Map(Object.entries(parseJsonObject(tree.read('package.json'))?.scripts ?? {}));
  const text = scripts.get(name);
  const isPlain = typeof text === 'string' && !text.includes('npm_') && !scripts.has(`pre${name}`);
  return isPlain ? withPackagePrograms(text, passed) : undefined;
}
