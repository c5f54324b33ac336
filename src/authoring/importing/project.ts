// From a command as it runs in someone's checkout to one that runs in a workspace.
import fs from 'node:fs';
import path from 'node:path';
import { canImport, isPythonEnvironment, metadataInCheckouts } from '../../ecosystems/python/installs.js';
import { findProgram } from '../../toolchain/host/programs.js';
import { resolveToolchain } from '../../toolchain/host/resolve.js';
import { isWithin } from '../../tree/files.js';
import { toolchainFolder } from '../task-toolchain.js';
import { type Dependency, findDependencies, locate } from './dependencies.js';
import type { Repository } from './repository.js';

const PROGRAM_PATH = /(?<=^|[\s;&|(])([^\s;&|()=]+)\/bin\/([\w.-]+)(?=$|[\s;&|)])/g;
const PROJECT_RUNNER = /^(?:uv|poetry|pdm|pipenv)$/;
export const PYTHON_PROGRAM = /(?:^|[\s/])(?:python|pypy|py\.?test)[\d.-]*(?:\s|$)/;

export interface ProjectOptions {
  command: string[];
  dependencies?: string[];
  toolchain?: string[];
  env?: Record<string, string>;
}

/** A repository, with what its tests need from the checkout and the host. */
export interface Project {
  repository: Repository;
  run: string[];
  env: Record<string, string>;
  toolchain: string[];
  dependencies: Dependency[];
}

/** `.venv/bin/pytest` becomes `pytest`, and the virtualenv is added to `found`. */
function withoutEnvironments(word: string, repository: Repository, found: string[]): string {
  const shorten = (whole: string, prefix: string, program: string): string => {
    const folder = locate(repository, prefix);
    if (!isPythonEnvironment(folder) || !fs.existsSync(path.join(folder, 'bin', program))) return whole;
    found.push(folder);
    return program;
  };
  // The word may be one path with spaces in it, or a line for a shell.
  return word.replace(/^(.+)\/bin\/([\w.-]+)$/, shorten).replace(PROGRAM_PATH, shorten);
}

function inWorkspace(word: string, { folder }: Repository): string {
  return path.isAbsolute(word) && isWithin(word, folder) ? `.${word.slice(folder.length)}` : word;
}

/** `uv run` would sync over the network first, and `jest` is on PATH only inside an npm script. */
function withLocalProgram(command: string[], { folder }: Repository): string[] {
  const [program = '', ...words] = command;
  if (PROJECT_RUNNER.test(program) && words[0] === 'run' && /^[^-]/.test(words[1] ?? ''))
    return words.slice(1);
  const isLocal =
    /^(?!node$|np[mx]$)[\w.-]+$/.test(program) && findProgram(program, [`${folder}/node_modules/.bin`]);
  return isLocal ? [`node_modules/.bin/${program}`, ...words] : command;
}

/** The active virtualenv, or else the checkout's own when the command could run in it. */
function impliedEnvironments(run: string[], { folder }: Repository): string[] {
  const active = process.env.VIRTUAL_ENV;
  const isForNode = /^(?:node|np[mx]|yarn|pnpm)$|node_modules\//.test(run[0] ?? '');
  if (isForNode || path.isAbsolute(run[0] ?? '')) return [];
  if (active && isPythonEnvironment(active)) return [active];
  const needsPytest = /\bpytest\b/.test(run.join(' '));
  return ['.venv', 'venv']
    .map((name) => path.join(folder, name))
    .filter((own) => isPythonEnvironment(own) && (!needsPytest || canImport(own, 'pytest')))
    .slice(0, 1);
}

export function inspectProject(repository: Repository, options: ProjectOptions): Project {
  const named = (options.dependencies ?? []).map((given) => locate(repository, given));
  const toolchain = (options.toolchain ?? []).map((given) =>
    toolchainFolder(fs.existsSync(given) ? given : locate(repository, given), '.'),
  );
  const inCommand: string[] = [];
  const run = withLocalProgram(options.command, repository)
    .map((word) => withoutEnvironments(word, repository, inCommand))
    .map((word) => inWorkspace(word, repository));
  toolchain.unshift(...inCommand, ...named.filter(isPythonEnvironment));
  if (!toolchain.some(isPythonEnvironment)) toolchain.push(...impliedEnvironments(run, repository));
  // What PATH supplies today is written down, so that `pack` finds it from another shell.
  if (PYTHON_PROGRAM.test(run.join(' ')))
    toolchain.push(...resolveToolchain([run], toolchain).hints.filter(isPythonEnvironment));
  const metadata = toolchain
    .flatMap(metadataInCheckouts)
    .filter((folder) => isWithin(folder, repository.folder));
  return {
    repository,
    run,
    env: options.env ?? {},
    toolchain: [...new Set(toolchain)],
    dependencies: findDependencies(repository, [
      ...named.filter((folder) => !isPythonEnvironment(folder)),
      ...metadata,
    ]),
  };
}
