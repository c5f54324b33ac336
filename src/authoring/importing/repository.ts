// Reads a git repository through its plumbing, so that no attribute, filter or setting changes a byte.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { codeOf, TrvsError } from '../../core/errors.js';
import { GiB } from '../../core/sizes.js';

/** What git sets for a hook or an alias, and what would point it at another repository. */
const LOCATING_VARIABLE = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX|NAMESPACE)$/;

export interface Commit {
  id: string;
  /** The first parent. A root commit, and the oldest one of a shallow clone, has none. */
  parent: string | undefined;
  message: string;
}

function runGit(folder: string, args: string[], input = ''): Buffer {
  const inherited = Object.entries(process.env).filter(([name]) => !LOCATING_VARIABLE.test(name));
  const env = { ...Object.fromEntries(inherited), GIT_NO_REPLACE_OBJECTS: '1', GIT_TERMINAL_PROMPT: '0' };
  const words = ['-C', folder, '-c', 'core.fsmonitor=false', ...args];
  const { error, status, stdout, stderr } = spawnSync('git', words, { env, input, maxBuffer: 2 * GiB });
  if (codeOf(error) === 'ENOENT')
    throw new TrvsError('TOOLCHAIN_MISSING', 'The program "git" was not found. Install it.');
  if (status === 0) return stdout;
  const said = String(error?.message ?? stderr).trim();
  throw new TrvsError('REPOSITORY_UNREADABLE', `git cannot read ${folder}: ${said}`, { folder });
}

/** A repository, bare or not, or one folder of a checkout, which then stands for the whole. */
export class Repository {
  readonly folder: string;
  readonly hasCheckout: boolean;
  /** The way from the top of the checkout to the folder: '' or `packages/a/`. */
  readonly prefix: string;

  constructor(given: string) {
    if (!fs.statSync(given, { throwIfNoEntry: false })?.isDirectory()) {
      const message = `There is no folder ${given}. Give the folder of a git clone.`;
      throw new TrvsError('REPOSITORY_NOT_FOUND', message, { folder: given });
    }
    this.folder = fs.realpathSync(given);
    const [inside, prefix = ''] = this.text('rev-parse', '--is-inside-work-tree', '--show-prefix').split(
      '\n',
    );
    this.hasCheckout = inside === 'true';
    this.prefix = prefix;
  }

  /** What to call its trees. */
  get name(): string {
    return (
      path
        .basename(this.folder)
        .replace(/\.git$/, '')
        .replace(/[^\w.-]+/g, '-')
        .replace(/^\W+/, '') || 'tree'
    );
  }

  git(args: string[], input?: string): Buffer {
    return runGit(this.folder, args, input);
  }

  text(...args: string[]): string {
    return this.git(args).toString();
  }

  /** The id of the object that a name such as `HEAD^{tree}` stands for, if this clone has it. */
  find(name: string): string | undefined {
    if (/[\n\0]/.test(name)) return undefined;
    const answer = this.git(['cat-file', '--batch-check=%(objectname)'], `${name}\n`).toString();
    return /^[0-9a-f]+(?=\n$)/.exec(answer)?.[0];
  }

  commit(revision: string): Commit {
    const object = this.find(revision);
    const found = object && this.find(`${object}^{commit}`);
    if (!found) {
      const message = `${this.folder} has no commit "${revision}". Check the name, or fetch it.`;
      throw new TrvsError('REPOSITORY_COMMIT_MISSING', message, { revision });
    }
    const format = ['--encoding=UTF-8', '--format=%P%n%B'];
    const [, parents = '', ...lines] = this.text('rev-list', '-1', ...format, found, '--').split('\n');
    return { id: found, parent: parents.split(' ')[0] || undefined, message: lines.join('\n') };
  }

  /** The tree of this folder at a commit. */
  treeAt(commit: string): string | undefined {
    return this.find(this.prefix ? `${commit}:${this.prefix}` : `${commit}^{tree}`);
  }

  /** The bytes of some blobs, in one call. */
  blobs(ids: string[]): Buffer[] {
    const output = this.git(['cat-file', '--batch', '--buffer'], ids.map((id) => `${id}\n`).join(''));
    let at = 0;
    return ids.map((id) => {
      const start = output.indexOf('\n', at) + 1;
      const size = Number(output.toString('latin1', at, start).split(' ')[2]);
      if (Number.isNaN(size))
        throw new TrvsError(
          'REPOSITORY_UNREADABLE',
          `${this.folder} lacks the object ${id}. Clone it again.`,
        );
      at = start + size + 1;
      return output.subarray(start, start + size);
    });
  }

  /** The files of the checkout that git tracks, among those that a pathspec matches. */
  trackedFiles(pathspec: string): string[] {
    return this.hasCheckout ? this.text('ls-files', '-z', '--', pathspec).split('\0').slice(0, -1) : [];
  }

  submodule(at: string): Repository | undefined {
    const folder = path.join(this.folder, at);
    return fs.existsSync(path.join(folder, '.git')) ? new Repository(folder) : undefined;
  }
}
