import { isUtf8 } from 'node:buffer';
import { MiB } from '../../core/sizes.js';
import {
  ancestorsOf,
  type Change,
  type FileContent,
  type FileMode,
  type ListedTree,
  pathProblem,
} from '../../tree/files.js';
import { leadsOutside } from '../task-toolchain.js';
import type { Repository } from './repository.js';

const BATCH_BYTES = 64 * MiB;

interface Entry {
  mode: FileMode;
  id: string;
  size: number;
  /** A submodule's files lie in a repository of their own. */
  repository: Repository;
}

function modeOf(gitMode: string): FileMode {
  if (gitMode === '120000') return 'symlink';
  return Number.parseInt(gitMode, 8) & 0o100 ? 'executable' : 'file';
}

/** The files of a commit, read from git's objects, with those of its submodules that are checked out. */
export class GitTree implements ListedTree {
  /** What a layer cannot hold, by path, and why. */
  readonly leftOut = new Map<string, string>();
  private readonly entries = new Map<string, Entry>();
  private readonly filesUnder = new Map<string, number>();
  private readonly contents = new Map<string, FileContent>();

  constructor(repository: Repository, commit: string) {
    const tree = repository.treeAt(commit);
    if (tree) this.list(repository, tree, '');
    const links = [...this.paths()].filter((path) => this.modeOf(path) === 'symlink');
    for (const [path, content] of this.files(links)) this.contents.set(path, content);
    for (const path of links.filter((link) => leadsOutside(link, this))) {
      this.entries.delete(path);
      this.leftOut.set(path, 'is a symlink that leads outside the repository');
    }
    for (const folder of [...this.paths()].flatMap(ancestorsOf))
      this.filesUnder.set(folder, this.countUnder(folder) + 1);
  }

  paths(): Iterable<string> {
    return this.entries.keys();
  }

  modeOf(path: string): FileMode | undefined {
    return this.entries.get(path)?.mode;
  }

  countUnder(folder: string): number {
    return folder === '' ? this.entries.size : (this.filesUnder.get(folder) ?? 0);
  }

  read(path: string): FileContent | undefined {
    if (!this.entries.has(path)) return undefined;
    if (!this.contents.has(path))
      for (const [, content] of this.files([path])) this.contents.set(path, content);
    return this.contents.get(path);
  }

  /** Reads many files with few calls to git, and holds only a batch of them at a time. */
  *files(paths: string[] = [...this.paths()]): Generator<[string, FileContent]> {
    const entries = paths.map((path) => this.entries.get(path) as Entry);
    for (let start = 0, end = 0; start < entries.length; start = end) {
      const { repository } = entries[start] as Entry;
      for (let bytes = 0; bytes < BATCH_BYTES && entries[end]?.repository === repository; end++)
        bytes += (entries[end] as Entry).size;
      const batch = entries.slice(start, end);
      for (const [index, bytes] of repository.blobs(batch.map(({ id }) => id)).entries())
        yield [paths[start + index] as string, { mode: (batch[index] as Entry).mode, bytes }];
    }
  }

  /** What turns this tree into another, sorted by path. */
  changesTo(other: GitTree): Change[] {
    const differs = (path: string): boolean =>
      this.entries.get(path)?.id !== other.entries.get(path)?.id || this.modeOf(path) !== other.modeOf(path);
    const written = new Map(other.files([...other.paths()].filter(differs)));
    const deleted = [...this.paths()].filter((path) => !other.modeOf(path));
    return [...written.keys(), ...deleted]
      .sort()
      .map((path) => ({ path, content: written.get(path) ?? null }));
  }

  private list(repository: Repository, tree: string, prefix: string): void {
    const listing = repository.git(['ls-tree', '-r', '-l', '-z', '--full-tree', tree]).toString('latin1');
    for (const [, mode = '', id = '', size, raw = ''] of listing.matchAll(
      /(\d+) \w+ (\w+) +(\S+)\t([^\0]*)\0/g,
    )) {
      const bytes = Buffer.from(raw, 'latin1');
      const name = bytes.toString();
      const path = prefix + name;
      const problem = isUtf8(bytes) ? pathProblem(path) : 'has a name that is not UTF-8';
      if (problem) this.leftOut.set(path, problem);
      else if (mode === '160000') this.listSubmodule(repository.submodule(name), id, path);
      else this.entries.set(path, { mode: modeOf(mode), id, size: Number(size), repository });
    }
  }

  private listSubmodule(submodule: Repository | undefined, commit: string, path: string): void {
    const tree = submodule?.treeAt(commit);
    if (submodule && tree) this.list(submodule, tree, `${path}/`);
    else this.leftOut.set(path, 'is a submodule that is not checked out (git submodule update --init)');
  }
}
