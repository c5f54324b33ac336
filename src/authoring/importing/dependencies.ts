import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { type FileContent, isWithin, pathProblem } from '../../tree/files.js';
import { listFolder, readContent } from '../../tree/folder.js';
import { leadsOutside } from '../task-toolchain.js';
import { treeOf } from './fix.js';
import type { Repository } from './repository.js';

// Tools keep compiled copies of the checkout's source in these, and so of the fix, or lists of its files.
const CACHE =
  /^\.(?:cache|vite|vite-temp|vitest|tmp)\/|^(?:\.package-lock\.json|SOURCES\.txt)$|(?:^|\/)__pycache__\//;

/** A folder of the checkout that the tests need and git does not track. */
export class Dependency {
  /** Symlinks that would lead nowhere in a workspace. */
  readonly leftOut: string[];
  readonly names: string[];
  private readonly folder: string;

  constructor(
    private readonly repository: Repository,
    /** Its place in the workspace. */
    readonly at: string,
  ) {
    this.folder = fs.realpathSync(path.join(repository.folder, at));
    // Tracked files come from the commit. The checkout's may already hold the fix.
    const tracked = new Set(repository.trackedFiles(`:(literal)${at}`));
    const names = listFolder(this.folder).filter(
      (name) => !CACHE.test(name) && !tracked.has(`${at}/${name}`),
    );
    const links = treeOf(
      names
        .filter((name) => fs.lstatSync(`${this.folder}/${name}`).isSymbolicLink())
        .map((name) => ({ path: `${at}/${name}`, content: this.read(name) })),
    );
    const strays = new Set([...links.paths()].filter((link) => leadsOutside(link, links)));
    this.leftOut = [...strays];
    this.names = names.filter((name) => !strays.has(`${at}/${name}`));
  }

  *files(): Generator<[string, FileContent]> {
    for (const name of this.names) yield [name, this.read(name)];
  }

  /** A name that depends on the content alone, so that tasks share one copy. */
  storedName(): string {
    const digest = createHash('sha256');
    for (const [name, { mode, bytes }] of this.files())
      digest.update(`${name}\0${mode}\0${bytes.length}\0`).update(bytes);
    return `${path.basename(this.at)}-${digest.digest('hex').slice(0, 16)}`;
  }

  /** A link into the checkout has to lead into the workspace. */
  private read(name: string): FileContent {
    const content = readContent(`${this.folder}/${name}`);
    const target = content.mode === 'symlink' ? content.bytes.toString() : '';
    if (!isWithin(target, this.repository.folder)) return content;
    const from = path.dirname(path.join(this.repository.folder, this.at, name));
    return { ...content, bytes: Buffer.from(path.relative(from, target) || '.') };
  }
}

export function isFolder(file: string): boolean {
  return fs.statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false;
}

/** A path as someone typed it: from the repository, or else from where they stand. */
export function locate(repository: Repository, given: string): string {
  const inRepository = path.resolve(repository.folder, given);
  if (!path.isAbsolute(given) && (fs.existsSync(inRepository) || !fs.existsSync(given))) return inRepository;
  const file = path.resolve(given);
  return fs.existsSync(file) ? path.join(fs.realpathSync(path.dirname(file)), path.basename(file)) : file;
}

function workspacePathOf(repository: Repository, folder: string): string {
  const at = path.relative(repository.folder, folder);
  if (!pathProblem(at) && isFolder(folder)) return at;
  const message = `--dependencies: ${folder} is no folder inside ${repository.folder}. Install the dependencies there, or name a folder elsewhere with --toolchain.`;
  throw new TrvsError('USAGE_INVALID', message, { folder });
}

/** The folders that were named, and the node_modules of each package in the checkout. */
export function findDependencies(repository: Repository, named: string[]): Dependency[] {
  const installed = ['package.json', ...repository.trackedFiles(':(glob)*/**/package.json')]
    .map((manifest) => path.join(path.dirname(manifest), 'node_modules'))
    .filter((at) => isFolder(path.join(repository.folder, at)));
  const all = [...new Set([...named.map((folder) => workspacePathOf(repository, folder)), ...installed])];
  return all
    .filter((at) => !all.some((outer) => outer !== at && isWithin(at, outer)))
    .sort()
    .map((at) => new Dependency(repository, at))
    .filter(({ names }) => names.length > 0);
}
