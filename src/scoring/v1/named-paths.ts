import { posix } from 'node:path';
import picomatch from 'picomatch';
import { decodeText } from '../../core/text.js';
import { ancestorsOf, type FileContent, parseJsonObject, type TreeView } from '../../tree/files.js';

export interface TestSetup {
  commands: string[][];
  env: Record<string, string>;
}

/** What a task's test commands refer to, directly or through scripts and configuration. */
export interface NamedPaths {
  hasFile(path: string): boolean;
  hasFolder(path: string): boolean;
  /** Folders that Python searches before its own library; '' is the workspace. */
  importRoots: Set<string>;
}

type Read = (path: string) => FileContent | undefined;

const CONFIGURATION_FILES = [
  'package.json',
  ...['vitest.config', 'vite.config', 'jest.config', '.mocharc'].flatMap((stem) =>
    ['js', 'cjs', 'mjs', 'ts', 'mts', 'json', 'jsonc', 'yml', 'yaml'].map(
      (extension) => `${stem}.${extension}`,
    ),
  ),
];
const HOOK_SETTING =
  /\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|reporters?)["']?\s*:\s*(\[[^\]]{0,2000}|.{0,200})/g;
const MOCHA_HOOK_SETTING = /\b(?:require|file)["']?\s*:\s*(\[[^\]]{0,2000}|(?:\s*- .{1,200})+|.{0,200})/g;

const SHELL_SCRIPT = /\.(?:sh|bash)$|[mM]akefile$/;
const RUNNER_CALL = /\b(?:pytest|unittest|jest|vitest|mocha|tape)\b|\s--test\b/;

/** The next word is a folder, from which the other words may be meant. */
const ENTERS_FOLDER = /^(?:cd|pushd|-C|--(?:prefix|cwd|chdir|directory|root|rootdir))$/;

/** Their values name the code under test. */
const SOURCE_OPTION = /^--(?:cov|coverage\b.*|collectCoverageFrom|test-coverage-.*|include|source|watch.*)$/;

export function namedPaths({ commands, env }: TestSetup, trees: TreeView[]): NamedPaths {
  const read: Read = (path) => trees.map((tree) => tree.read(path)).find(Boolean);
  const options = [env.NODE_OPTIONS, env.PYTEST_ADDOPTS].flatMap((value) => wordsOf(value ?? ''));
  const words = withScripts(
    [...commands.flat().flatMap((word) => [word, ...wordsOf(word)]), ...options],
    read,
  );
  const entered = words.filter((_, index) => ENTERS_FOLDER.test(words[index - 1] ?? '')).map(inWorkspace);
  const makefiles = words.includes('make') ? ['GNUmakefile', 'makefile', 'Makefile'] : [];
  const paths = [...withoutSourceOptions(words), ...makefiles, ...configuredHooks(read)]
    .map(inWorkspace)
    .flatMap((path) => [path, ...entered.map((folder) => posix.join(folder, path))]);
  const scriptFolders = paths
    .filter((path) => path.endsWith('.py'))
    .map((path) => inWorkspace(posix.dirname(path)));
  const inlinePath = words.filter((_, index) => words[index - 1] === 'PYTHONPATH').flatMap(foldersIn);
  const importRoots = new Set([
    '',
    'src',
    ...entered,
    ...foldersIn(env.PYTHONPATH),
    ...inlinePath,
    ...scriptFolders,
  ]);
  const modules = [...pythonModules(words), ...wordsOf(env.PYTEST_PLUGINS ?? '')];
  const files = new Set([
    ...runnerScripts(paths, read),
    ...paths.flatMap((path) => ['', '.js', '.cjs', '.mjs', '.ts'].map((extension) => path + extension)),
    ...modules.flatMap((module) => filesOfModule(module, importRoots)),
  ]);
  const matchesGlob = picomatch(
    paths.filter((path) => /^[^!-].*\*|^\*./.test(path)),
    { dot: true },
  );
  const programFolders = new Set(foldersIn(env.PATH).filter(Boolean));
  const folders = new Set(paths.flatMap((path) => [path, ...ancestorsOf(path)]));
  return {
    hasFile: (path) => files.has(path) || matchesGlob(path) || programFolders.has(posix.dirname(path)),
    hasFolder: (path) => folders.has(path),
    importRoots,
  };
}

/** Splits a shell line, an option with its value, or a pytest id. Too many words do no harm. */
function wordsOf(text: string): string[] {
  return text.split(/[\s"'`;&|()=[\]]+|::|,(?![^{]*\})/).filter(Boolean);
}

function inWorkspace(path: string): string {
  return posix
    .normalize(path.replace(/^(?:\/workspace|\{workspace\}|\$\{?PWD\}?|<rootDir>)(?:\/|$)/, ''))
    .replace(/^\.\/?$|\/$/, '');
}

function foldersIn(searchPath: string | undefined): string[] {
  return searchPath?.split(':').map(inWorkspace) ?? [];
}

/** The shell scripts on the way from the named files to a test runner. Others may be the code under test. */
function runnerScripts(named: string[], read: Read): string[] {
  const leadsToRunner = new Map<string, boolean>();
  const visit = (path: string): boolean => {
    if (leadsToRunner.has(path)) return leadsToRunner.get(path) === true;
    leadsToRunner.set(path, false);
    const text = decodeText(read(path)?.bytes ?? Buffer.alloc(0)).replace(/^\s*#.*/gm, '');
    const called = wordsOf(text)
      .filter((word) => SHELL_SCRIPT.test(word))
      .flatMap((word) => [inWorkspace(word), posix.join(posix.dirname(path), posix.basename(word))]);
    const leads = called.map(visit).includes(true) || RUNNER_CALL.test(text);
    leadsToRunner.set(path, leads);
    return leads;
  };
  for (const path of named) if (SHELL_SCRIPT.test(path)) visit(path);
  return [...leadsToRunner].flatMap(([path, leads]) => (leads ? [path] : []));
}

/** Adds the words of each package.json script that the words run, and of those that it runs. */
function withScripts(words: string[], read: Read): string[] {
  if (!words.some((word) => /(?:^|\/)(?:npm|pnpm|yarn)$|^--run$/.test(word))) return words;
  const scripts = new Map(Object.entries(parseJsonObject(read('package.json'))?.scripts ?? {}));
  const all = [...words];
  for (const word of all) {
    const script = scripts.get(word);
    scripts.delete(word);
    // Scripts before and after it are left out: they mostly lint or build, and so name the source.
    if (typeof script === 'string') all.push(...wordsOf(script));
  }
  return all;
}

function withoutSourceOptions(words: string[]): string[] {
  return words.filter((_, index) => !SOURCE_OPTION.test(words[index - 1] ?? ''));
}

function configuredHooks(read: Read): string[] {
  return CONFIGURATION_FILES.flatMap((file) => {
    const text = decodeText(read(file)?.bytes ?? Buffer.alloc(0));
    const settings = text.matchAll(file.startsWith('.mocharc') ? MOCHA_HOOK_SETTING : HOOK_SETTING);
    return [...settings]
      .flatMap(([, value = '']) => wordsOf(value))
      .filter((word) => /^[^*]*[./][^*]*$/.test(word));
  });
}

function pythonModules(words: string[]): string[] {
  const unittest = words.indexOf('unittest');
  const isModule = (index: number): boolean =>
    ['-m', '-p'].includes(words[index - 1] ?? '') || (unittest !== -1 && index > unittest);
  return words.filter((word, index) => isModule(index) && /^\w[\w.]*$/.test(word) && word !== 'discover');
}

/** `a.b.C` may be the module a, a.b or a.b.C. */
function filesOfModule(module: string, importRoots: Set<string>): string[] {
  const path = module.replaceAll('.', '/');
  const files = [...ancestorsOf(path), path].map((part) => `${part}.py`);
  return [...importRoots].flatMap((root) =>
    [...files, `${path}/__main__.py`].map((file) => posix.join(root, file)),
  );
}
