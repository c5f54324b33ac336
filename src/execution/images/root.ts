import fs from 'node:fs';
import { posix } from 'node:path';
import type { CachedFolder } from '../../tree/cache/folders.js';

export const ROOT_LISTING = 'listing.json';
const MAX_LINKS = 40;

/** An image's files in the cache. Its symlinks lead where they would inside it, and never into the host. */
export class ImageRoot {
  constructor(
    readonly folder: CachedFolder,
    private readonly layers: CachedFolder[],
  ) {}

  isStillThere(): boolean {
    return [this.folder, ...this.layers].every((one) => one.isStillThere());
  }

  /** The layers last, so that none is evicted before a root that links to its files. */
  markInUse(): void {
    for (const one of [this.folder, ...this.layers]) one.markInUse();
  }

  /** The size of each regular file, by its absolute path. Folders end in a slash. */
  listing(): Map<string, number> {
    return new Map(JSON.parse(fs.readFileSync(`${this.folder.home}/${ROOT_LISTING}`, 'utf8')));
  }

  /** The absolute path that another leads to, with no symlink in it. Nothing, where no file is there. */
  realPath(path: string): string | undefined {
    const names = path.split('/').reverse();
    let real = '/';
    for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
      const next = posix.join(real, name);
      const stat = fs.lstatSync(this.folder.content + next, { throwIfNoEntry: false });
      if (!stat || (stat.isFile() && names.length > 0)) return undefined;
      if (!stat.isSymbolicLink()) real = next;
      else {
        if (++links > MAX_LINKS) return undefined;
        const target = fs.readlinkSync(this.folder.content + next);
        if (target.startsWith('/')) real = '/';
        names.push(...target.split('/').reverse());
      }
    }
    return real;
  }

  /** Where on the host a file of the image lies. */
  locate(path: string): string | undefined {
    const real = this.realPath(path);
    return real && this.folder.content + real;
  }

  /** What lies at the very path. One that leads through a symlink is a `link`. */
  kindAt(path: string): 'file' | 'folder' | 'link' | undefined {
    const real = this.realPath(path);
    if (real !== path) return real === undefined ? undefined : 'link';
    return fs.lstatSync(this.folder.content + path).isDirectory() ? 'folder' : 'file';
  }

  hasProgram(name: string, searchPath: string[]): boolean {
    return searchPath.some((folder) => this.realPath(posix.resolve('/', folder, name)) !== undefined);
  }
}
