import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isWithin } from '../../tree/files.js';
import type { ToolchainFacts } from '../toolchain.js';

export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];
export const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin', '/usr/local/sbin', '/usr/sbin', '/sbin'];

/** How one ecosystem's programs and packages lie on a host. */
export interface InstallationKind {
  /** The usual name of its interpreter, and what `doctor` says where there is none. */
  interpreter: string;
  whenAbsent: string;
  isInterpreter(name: string): boolean;
  /** Arguments under which the interpreter prints its own path, from behind a version manager's shim. */
  printOwnPath: string[];
  /** An interpreter that every toolchain has, being the one that runs trvs. */
  own?: { file: string; version: string };
  /** The folder of packages that holds a program, where that is not an installation's `bin`. */
  packagesAround?(program: string): string | undefined;
  /** The installations that one was made from, and needs. */
  basesOf?(prefix: string): string[];
  packageFoldersOf?(prefix: string): string[];
  factsOf?(interpreter: string, prefix: string): ToolchainFacts;
  /** Names that appear when code runs, and change nothing. */
  byProducts?: string[];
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
