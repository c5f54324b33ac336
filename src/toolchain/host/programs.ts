import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

const PYTHON = /^(python|pypy)[\d.]*$/;
const SHIM_FOLDER = /\/(shims|\.volta\/bin)$/;

export function isInterpreter(name: string): boolean {
  return name === 'node' || isPython(name);
}

export function isPython(name: string): boolean {
  return PYTHON.test(name);
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

export function findProgram(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => path.join(folder, name)).find(isProgram);
}

/** A version manager's shim is slow, and needs the home folder. The interpreter behind it says where it lives. */
function behindShim(shim: string): string | undefined {
  const name = path.basename(shim);
  const folder = path.dirname(shim);
  if (!isInterpreter(name)) {
    const interpreters = ['python3', 'node'].flatMap((other) => findProgram(other, [folder]) ?? []);
    return findProgram(
      name,
      interpreters.flatMap((other) => behindShim(other) ?? []).map((real) => path.dirname(real)),
    );
  }
  const question =
    name === 'node' ? ['-p', 'process.execPath'] : ['-I', '-c', 'import sys; print(sys.executable)'];
  try {
    return execFileSync(shim, question, { encoding: 'utf8', stdio: 'pipe', timeout: 60_000 }).trim();
  } catch {
    return undefined;
  }
}

const onHostPath = new Map<string, string | undefined>();

/** Finds a program on this user's PATH, looking through shims. */
export function findOnHost(name: string): string | undefined {
  const key = `${name}\0${process.env.PATH}`;
  if (!onHostPath.has(key)) {
    let found: string | undefined;
    for (const folder of (process.env.PATH ?? '')
      .split(path.delimiter)
      .filter((entry) => path.isAbsolute(entry))) {
      const file = found ? undefined : findProgram(name, [folder]);
      if (file) found = SHIM_FOLDER.test(folder) ? behindShim(file) : file;
    }
    onHostPath.set(key, found);
  }
  return onHostPath.get(key);
}

/** The program that a script's `#!` line starts: a path, or a name when it goes through `env`. */
export function interpreterOf(file: string): string | undefined {
  const head = Buffer.alloc(256);
  const descriptor = fs.openSync(file, 'r');
  fs.readSync(descriptor, head);
  fs.closeSync(descriptor);
  const [program, ...words] = /^#!\s*([^\n\0]+)/.exec(head.toString())?.[1]?.split(/\s+/) ?? [];
  return program?.endsWith('/env') ? words.find((word) => !word.startsWith('-')) : program;
}

/** A file, and each path that its symlinks lead through. */
export function linkChain(file: string): string[] {
  const chain = [file];
  for (let last = file; fs.lstatSync(last).isSymbolicLink(); chain.push(last)) {
    last = path.resolve(fs.realpathSync(path.dirname(last)), fs.readlinkSync(last));
  }
  return chain;
}
