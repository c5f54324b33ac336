// From a Python command as it runs in someone's checkout to one that runs in a workspace.
import fs from 'node:fs';
import path from 'node:path';
import { shellCommands, withWords } from '../../core/shell-words.js';
import type { ListedTree } from '../../tree/files.js';
import { entriesOf } from '../../tree/folder.js';
import type { Checkout, CheckoutNeeds, TestSetup, Variables } from '../ecosystem.js';
import { changesExtension } from './extensions.js';
import { canImport, isPythonEnvironment, metadataInCheckouts } from './installs.js';

const BUILT_FILE = /^_*version_*\.py$|\.so$/;

/** `uv run` would sync over the network first. */
function withoutLauncher(run: string[]): string[] {
  const [program = '', verb, next = '-'] = run;
  return /^(?:uv|poetry|pdm|pipenv)$/.test(program) && verb === 'run' && !next.startsWith('-')
    ? run.slice(2)
    : run;
}

/** `.venv/bin/pytest` becomes `pytest`, and the environment is added to `found`. */
function withoutEnvironments(word: string, checkout: Checkout, found: string[]): string {
  const shortened = (text: string): string | undefined => {
    const [, prefix, program = ''] = /^(.+)\/bin\/([\w.-]+)$/.exec(text) ?? [];
    const folder = prefix && checkout.locate(prefix);
    if (!folder || !isPythonEnvironment(folder) || !fs.existsSync(path.join(folder, 'bin', program)))
      return undefined;
    found.push(folder);
    return program;
  };
  // The word may be one path with spaces in it, or a line for a shell.
  const inLine = (): string =>
    withWords(
      word,
      shellCommands(word)
        .flat()
        .flatMap((one) => [shortened(one.text) ?? []].flat().map((text) => ({ ...one, text }))),
    );
  return shortened(word) ?? inLine();
}

/** The active virtualenv, or else the checkout's own when the command could run in it. */
function impliedEnvironments(run: string[], checkout: Checkout): string[] {
  if (!checkout.mayStart(run) || path.isAbsolute(run[0] ?? '')) return [];
  const active = process.env.VIRTUAL_ENV;
  if (active && isPythonEnvironment(active)) return [active];
  const needsPytest = /\bpytest\b/.test(run.join(' '));
  return ['.venv', 'venv']
    .map((name) => path.join(checkout.folder, name))
    .filter((own) => isPythonEnvironment(own) && (!needsPytest || canImport(own, 'pytest')))
    .slice(0, 1);
}

/** An environment is never copied: it becomes toolchain, however it was named. */
export function inspectCheckout(needs: CheckoutNeeds, checkout: Checkout): CheckoutNeeds {
  const inCommand: string[] = [];
  const run = withoutLauncher(needs.run).map((word) => withoutEnvironments(word, checkout, inCommand));
  const toolchain = [...inCommand, ...needs.dependencies.filter(isPythonEnvironment), ...needs.toolchain];
  if (!toolchain.some(isPythonEnvironment)) toolchain.push(...impliedEnvironments(run, checkout));
  // What PATH supplies today is written down, so that `pack` finds it from another shell. So is whatever comes
  // before it, or the environment's programs would take the place of those.
  const supplied = checkout.mayStart(run) ? checkout.installationsFor(run, toolchain) : [];
  toolchain.push(...supplied.slice(0, supplied.findLastIndex(isPythonEnvironment) + 1));
  const metadata = toolchain
    .flatMap(metadataInCheckouts)
    .filter((folder) => folder.startsWith(`${checkout.folder}/`));
  const others = needs.dependencies.filter((folder) => !isPythonEnvironment(folder));
  return { run, toolchain, dependencies: [...others, ...metadata] };
}

/** What installing a package wrote into the checkout, and without which it cannot be imported. */
export function builtFiles(subject: ListedTree, checkout: string, fixed: string[]): string[] {
  // An extension that was built in the checkout may hold the fix. The set-up builds it from the subject instead.
  const isUsable = (name: string): boolean =>
    BUILT_FILE.test(name) && !(name.endsWith('.so') && changesExtension(fixed));
  return [...subject.paths()]
    .filter((file) => file.endsWith('/__init__.py'))
    .map((file) => path.dirname(file))
    .flatMap((folder) =>
      entriesOf(path.join(checkout, folder))
        .filter((entry) => entry.isFile() && isUsable(entry.name))
        .map(({ name }) => `${folder}/${name}`),
    );
}

/** Packages under src/ are importable only once installed, and the installed copy is not the workspace's. */
export function srcOnImportPath({ steps, subject }: TestSetup): Variables {
  const hasSrcLayout =
    steps.some(({ ecosystem }) => ecosystem?.name === 'python') &&
    !subject.modeOf('src/__init__.py') &&
    [...subject.paths()].some((file) => /^src\/(?:\w+\/__init__|\w+)\.py$/.test(file));
  return hasSrcLayout ? { PYTHONPATH: '{workspace}/src' } : {};
}
