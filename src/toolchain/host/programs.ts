import fs from 'node:fs';
import path from 'node:path';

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

/** The folders of this user's PATH. */
export function pathFolders(): string[] {
  return (process.env.PATH ?? '').split(path.delimiter).filter((folder) => path.isAbsolute(folder));
}

/** The program that a script's `#!` line starts: a path, or a name when it goes through `env`. */
export function interpreterIn(script: Buffer): string | undefined {
  const [program, ...words] =
    /^#!\s*([^\n\0]+)/.exec(script.toString('utf8', 0, 256))?.[1]?.split(/\s+/) ?? [];
  return program?.endsWith('/env') ? words.find((word) => !word.startsWith('-')) : program;
}

export function interpreterOf(file: string): string | undefined {
  const head = Buffer.alloc(256);
  const descriptor = fs.openSync(file, 'r');
  fs.readSync(descriptor, head);
  fs.closeSync(descriptor);
  return interpreterIn(head);
}

/** A file, and each path that its symlinks lead through. */
export function linkChain(file: string): string[] {
  const chain = [file];
  for (let last = file; fs.lstatSync(last).isSymbolicLink(); chain.push(last)) {
    last = path.resolve(fs.realpathSync(path.dirname(last)), fs.readlinkSync(last));
  }
  return chain;
}
