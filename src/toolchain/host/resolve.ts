import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { sha256 } from '../../core/ids.js';
import { basePrefixOf, distributionsOf } from '../../ecosystems/python/installs.js';
import { isWithin } from '../../tree/files.js';
import { findOnHost, findProgram, interpreterOf, isInterpreter, isPython, linkChain } from './programs.js';

export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];
const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];
const RUNS_OTHER_PROGRAMS = new Set(['sh', 'bash', 'dash', 'env', 'timeout', 'nice']);

/** What a result may depend on, by name: the platform, each program, the installed packages. No host path. */
export type ToolchainFacts = Record<string, string>;

export interface Toolchain {
  /** The programs that were asked for. */
  programs: string[];
  /** Where to look first the next time. */
  hints: string[];
  /** Host paths that the sandbox shows, beyond the system's. */
  mounts: string[];
  searchPath: string[];
  facts: ToolchainFacts;
}

export function isSystem(file: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isWithin(file, folder));
}

/** Whether a folder holds an installation of programs, and is no place where a person keeps other things. */
export function isInstallation(folder: string): boolean {
  const home = os.homedir();
  if (isWithin(home, folder) || folder === path.join(home, '.local')) return false;
  const has = (name: string): boolean => fs.existsSync(path.join(folder, name));
  return has('bin') && has('lib') && !has('.git');
}

/** The least that a program needs to be shown: its installation, or else the file alone. */
export function homeOf(program: string): string {
  const packageEnd = /^.*?\/node_modules\//.exec(program)?.[0];
  const prefix = path.dirname(path.dirname(packageEnd ?? program));
  if (isInstallation(prefix)) return prefix;
  return packageEnd ? path.resolve(packageEnd) : program;
}

function programFolderOf(hint: string): string {
  if (fs.statSync(hint).isFile()) return path.dirname(hint);
  return fs.existsSync(path.join(hint, 'bin')) ? path.join(hint, 'bin') : hint;
}

/** The programs that a command starts from PATH, as far as its words show. */
function programsOf([program = '', ...words]: string[]): string[] {
  if (program.includes('node_modules/')) return ['node'];
  if (program.includes('/')) return [];
  const mentioned = RUNS_OTHER_PROGRAMS.has(program) ? words.flatMap((word) => word.split(/[\s;&|()]+/)) : [];
  return [program, ...mentioned.filter((word) => isInterpreter(word) || /^(pytest|npm|npx)$/.test(word))];
}

/** Tells builds apart without running them: a folder that an episode names is not to be trusted with that. */
function describeProgram(file: string): string {
  const real = fs.realpathSync(file);
  return real === process.execPath
    ? process.version
    : `${path.basename(real)}, ${fs.statSync(real).size} bytes`;
}

function describePlatform(): string {
  const release = fs.existsSync('/etc/os-release') ? fs.readFileSync('/etc/os-release', 'utf8') : '';
  const field = (name: string): string => new RegExp(`^${name}="?([\\w.-]+)`, 'm').exec(release)?.[1] ?? '';
  return `${process.platform} ${process.arch} ${field('ID')} ${field('VERSION_ID')}`.trim();
}

function locatePrograms(names: string[], folders: string[]): Map<string, string> {
  const programs = new Map<string, string>();
  for (const wanted of names) {
    const name = path.basename(wanted);
    if (programs.has(name)) continue;
    const file = path.isAbsolute(wanted)
      ? findProgram(name, [path.dirname(wanted)])
      : (findProgram(name, folders) ??
        findOnHost(name) ??
        (name === 'node' ? process.execPath : findProgram(name, SYSTEM_PATH)));
    if (!file) {
      const message = `The program "${wanted}" was not found. Install it, or name its folder under toolchain in trvs.yaml or in TRVS_TOOLCHAIN.`;
      throw new TrvsError('TOOLCHAIN_MISSING', message, { program: wanted });
    }
    programs.set(name, file);
    const interpreter = interpreterOf(file);
    if (interpreter) names.push(interpreter);
  }
  return programs;
}

function gatherFacts(programs: Map<string, string>, extraFolders: string[]): ToolchainFacts {
  const facts: ToolchainFacts = { platform: describePlatform() };
  for (const [name, file] of programs) {
    facts[`program ${name}`] = describeProgram(file);
    if (!isPython(name)) continue;
    const prefix = homeOf(file);
    const installed = (prefix === '/usr' ? [prefix, '/usr/local'] : [prefix]).flatMap(distributionsOf);
    facts[`packages of ${name}`] = `${installed.length}, digest ${sha256(installed.join('\n')).slice(0, 16)}`;
  }
  if (extraFolders.length > 0) facts['other folders'] = String(extraFolders.length);
  return facts;
}

function unique(items: string[]): string[] {
  return [...new Set(items)];
}

function buildToolchain(names: string[], given: string[]): Toolchain {
  const programs = locatePrograms([...names], given.map(programFolderOf));
  const homes = [...programs.values()].map(homeOf);
  // The system's programs come last, or its python would hide the one that was found elsewhere.
  const hints = unique([...given, ...homes]).sort((a, b) => Number(isSystem(a)) - Number(isSystem(b)));
  // Scripts in the workspace may start Node without any command naming it.
  const ownNode = homeOf(process.execPath);
  const linked = [...programs.values()].flatMap(linkChain).map(homeOf);
  const shown = [...hints, ...hints.flatMap((hint) => basePrefixOf(hint) ?? []), ...linked, ownNode];
  return {
    programs: names,
    hints,
    mounts: unique(shown).filter((mount) => !isSystem(mount) && !isWithin(mount, '/etc/alternatives')),
    searchPath: unique([...hints.map(programFolderOf), ...SYSTEM_PATH, path.dirname(process.execPath)]),
    facts: gatherFacts(
      programs,
      hints.filter((hint) => !homes.includes(hint) && !isSystem(hint)),
    ),
  };
}

const resolved = new Map<string, Toolchain>();

/** Finds the programs that some commands need: in TRVS_TOOLCHAIN, in those `hints` that exist here, then on PATH. */
export function resolveToolchain(commands: string[][], hints: string[]): Toolchain {
  const overrides = (process.env.TRVS_TOOLCHAIN ?? '')
    .split(path.delimiter)
    .filter(Boolean)
    .map((folder) => path.resolve(folder));
  const missing = overrides.find((folder) => !fs.existsSync(folder));
  if (missing)
    throw new TrvsError('TOOLCHAIN_MISSING', `TRVS_TOOLCHAIN names ${missing}, which does not exist.`);
  const names = unique(commands.flatMap(programsOf));
  const given = [...overrides, ...hints.filter((hint) => fs.existsSync(hint))];
  const key = JSON.stringify([names, given, process.env.PATH]);
  const toolchain = resolved.get(key) ?? buildToolchain(names, given);
  resolved.set(key, toolchain);
  return toolchain;
}

export function toolchainDifferences(recorded: ToolchainFacts, here: ToolchainFacts): string[] {
  return unique([...Object.keys(recorded), ...Object.keys(here)])
    .filter((name) => recorded[name] !== here[name])
    .map((name) => `${name}: ${recorded[name] ?? 'none'} then, ${here[name] ?? 'none'} here`);
}
