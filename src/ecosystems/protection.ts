// The one rule for what a test is. `pack` seals it, and `add`, `mine` and `import` divide a fix by it.
import { posix } from 'node:path';
import type { PathRule } from '../task/document.js';
import { covering, literalGlob, protectedBy } from '../task/protection.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { ancestorsOf, type ListedTree, stackTrees } from '../tree/files.js';
import { MAYBE_TEST_FOLDER, TEST_SUPPORT } from './common/index.js';
import type { Step, TestSetup, Variables } from './ecosystem.js';
import { ECOSYSTEMS, ecosystemOfSource, filesOfKind } from './registry.js';
import { foldersIn, inWorkspace } from './runner-words.js';
import { ecosystemsBehind, leadsToRunner, stepsOf } from './steps.js';

/** `commands` are those that run tests. Not those of `cases`, which name the program to be fixed. */
export function testSetup(
  commands: string[][],
  env: Variables,
  subject: ListedTree,
  hidden: ListedTree,
): TestSetup {
  const tree = stackTrees([hidden, subject]);
  return { steps: commands.flatMap((run) => stepsOf(run, tree)), env, subject, tree };
}

/** A step's arguments, as paths of the workspace. Only a word with a dot or a slash in it is spelled like a file. */
function argumentsOf({ words, folder }: Step): { path: string; isFileLike: boolean }[] {
  const parts = words.slice(1).flatMap((word) => (word.startsWith('-') ? word.split(/=(.*)/s, 2) : word));
  const namesSource = (option = ''): boolean =>
    ECOSYSTEMS.some(({ sourceOption }) => sourceOption?.test(option));
  return parts
    .filter((word, index) => !/^[-!]/.test(word) && !namesSource(parts[index - 1]))
    .map((word) => word.split('::', 1)[0] as string)
    .map((word) => ({ path: inWorkspace(folder, word), isFileLike: /[./]/.test(word) }));
}

/** What the commands run, and what they give to the runner. A step that only lints or builds names the source. */
function namedPaths(
  setup: TestSetup,
  hidden: ListedTree,
): { files: string[]; globs: string[]; folders: string[] } {
  const { steps, tree, env } = setup;
  const hasRunner = steps.some(({ runner }) => runner);
  const given = steps
    .filter((step) => !step.isInFile && (step.script || step.inner.length === 0))
    .filter((step) => !hasRunner || leadsToRunner(step))
    .flatMap(argumentsOf);
  const isTest = covering(['**/test/*', ...filesOfKind('tests')]);
  const leadsToTests = (step: Step): boolean =>
    leadsToRunner(step) ||
    (step.script !== undefined && (isTest(step.script) || hidden.modeOf(step.script) !== undefined)) ||
    step.inner.some(leadsToTests);
  const scripts = steps
    .filter((step) => !step.isInFile || leadsToTests(step))
    .flatMap(({ script }) => script ?? []);
  const files = [
    ...scripts,
    ...given.filter(({ path, isFileLike }) => isFileLike && tree.modeOf(path)).map(({ path }) => path),
    ...ECOSYSTEMS.flatMap(({ namedFiles }) => namedFiles?.(setup) ?? []),
  ];
  const programFolders = foldersIn('', env.PATH).filter((folder) => /^[^/]/.test(folder));
  return {
    files,
    globs: [
      ...given.map(({ path }) => path).filter((path) => /.\*|^\*./.test(path)),
      ...programFolders.map((folder) => `${literalGlob(folder)}/*`),
    ],
    folders: given.map(({ path }) => path).filter((path) => path.includes('*') || tree.countUnder(path) > 0),
  };
}

/** The subject's files that only look like tests. */
function shippedFiles(subject: ListedTree): string[] {
  const isInTestFolder = (path: string): boolean =>
    ancestorsOf(path).some(
      (folder) =>
        /^_*tests?_*$/i.test(posix.basename(folder)) || MAYBE_TEST_FOLDER.test(posix.basename(folder)),
    );
  const isDoubtful = covering(filesOfKind('maybeShipped'));
  return [...subject.paths()]
    .filter((path) => /test[^/]*$/.test(path) && !isInTestFolder(path) && isDoubtful(path))
    .filter((path) => ecosystemOfSource(path)?.isShipped?.(path, String(subject.read(path)?.bytes), subject));
}

/** Tests by their names alone, whatever the command is. */
export function rulesByName(subject: ListedTree, testFolders: string[] = []): PathRule[] {
  const shipped = ECOSYSTEMS.flatMap(({ shippedTestFolders }) => shippedTestFolders?.(subject) ?? []);
  return [
    {
      paths: [...filesOfKind('tests'), ...filesOfKind('hooks'), ...testFolders.map(literalGlob)],
      except: shippedFiles(subject).map(literalGlob),
    },
    { paths: filesOfKind('newTests'), only: 'new' },
    { paths: ['**/test/*'], except: shipped.map(literalGlob) },
  ];
}

/** Tests, and what configures, hooks or stands in for their runner. Without a toolchain, not what shadows it. */
export function protectionFor(setup: TestSetup, hidden: ListedTree, toolchain?: Toolchain): PathRule[] {
  const { files, globs, folders } = namedPaths(setup, hidden);
  const named = [...new Set([...hidden.paths(), ...files])];
  const around = new Set([...folders, ...[...folders, ...named].flatMap(ancestorsOf)]);
  const testFolders = [...around].filter((folder) => MAYBE_TEST_FOLDER.test(posix.basename(folder))).sort();
  const byName = rulesByName(setup.subject, testFolders);
  const isNamedAsTest = protectedBy(byName.slice(0, 1), setup.subject);
  const isCovered = (path: string): boolean => isNamedAsTest({ path, content: null });
  const others = [...new Set(files)].filter((file) => !hidden.modeOf(file) && !isCovered(file));
  const involved = ecosystemsBehind(setup.steps);
  return [
    ...byName,
    { paths: [...others.sort().map(literalGlob), ...globs] },
    ...ECOSYSTEMS.flatMap(
      (one) => one.protect?.(setup, named, involved.includes(one) ? toolchain : undefined) ?? [],
    ),
  ].filter(({ paths }) => paths.length > 0);
}

/** Those of a fix's tests that a runner can be given. */
export function runnableTests(hidden: string[]): string[] {
  const [isRunnable, isSupport] = [covering(filesOfKind('runnable')), covering(TEST_SUPPORT)];
  const isCode = (path: string): boolean => ECOSYSTEMS.some(({ isSource }) => isSource?.(path));
  return hidden.filter((path) => isCode(path) && isRunnable(path) && !isSupport(path));
}
