// The cache's folders: how they come, stay and go, with other processes at work on them too.
import fs from 'node:fs';
import path from 'node:path';
import { makeFolders, stagingPath, sweepStaging, withStaging } from '../../core/atomic.js';
import { codeOf, TrvsError } from '../../core/errors.js';
import { userFolder } from '../../core/locations.js';
import { GiB, parseSize } from '../../core/sizes.js';
import { inSlices } from '../../core/slices.js';
import { diskUse, entriesOf, FolderWriter, measureDiskUse, type Owner } from '../folder.js';
import { lastChangeUnder } from '../last-change.js';

const DEFAULT_MAX_BYTES = 20 * GiB;
const ENTRY_NAME = /^[a-z]+-[0-9a-f]{64}$/;
const MINUTE = 60_000;
// A folder used this recently may be under a running test, in this process or another.
const IN_USE_MS = 30 * MINUTE;

export function cacheLimit(): number {
  const text = process.env.TRVS_CACHE_MAX;
  const bytes = text ? parseSize(text) : DEFAULT_MAX_BYTES;
  if (bytes === undefined)
    throw new TrvsError('USAGE_INVALID', `TRVS_CACHE_MAX is "${text}". Give a size such as 20GiB.`);
  return bytes;
}

function identityOf(folder: string): string | undefined {
  const stat = fs.lstatSync(folder, { throwIfNoEntry: false });
  return stat && `${stat.ino}:${stat.birthtimeMs}:${stat.mtimeMs}`;
}

/** Takes a folder out of use in one step, and only then deletes its files. */
export function discardFolder(folder: string): void {
  const aside = stagingPath(folder);
  try {
    fs.renameSync(folder, aside);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
  }
  fs.rmSync(aside, { recursive: true, force: true });
}

/** One life of an entry. Beside it lies `<name>.used`, which holds its size and dates its last use. */
export class CachedFolder {
  /** What it holds for a sandbox. Notes on that lie beside it, in `home`. */
  readonly content: string;
  private readonly identity: string | undefined;
  private markedAt = 0;

  constructor(readonly home: string) {
    this.content = `${home}/files`;
    this.identity = identityOf(this.content);
  }

  /** False when it was evicted or cleared, so that whatever ran on it proves nothing. */
  isStillThere(): boolean {
    return this.identity !== undefined && identityOf(this.content) === this.identity;
  }

  /** False when a file in it was changed or removed since it was made. It is then discarded, to be made anew. */
  async isUntouched(): Promise<boolean> {
    const lastChange = await lastChangeUnder(this.content);
    if (!this.isStillThere()) return false;
    // Its home was renamed into place last of all.
    if (lastChange <= fs.statSync(this.home).ctimeMs) return true;
    discardFolder(this.home);
    return false;
  }

  /** Keeps it from eviction for a while more. */
  markInUse(): void {
    if (Date.now() - this.markedAt < MINUTE) return;
    this.markedAt = Date.now();
    const marker = `${this.home}.used`;
    if (fs.existsSync(marker)) fs.utimesSync(marker, new Date(), new Date());
    else fs.writeFileSync(marker, String(diskUse(this.home)));
  }
}

export class CacheFolders {
  private readonly making = new Map<string, Promise<unknown>>();
  readonly folder = path.join(userFolder('CACHE'), 'layers');
  private sinceLook = { bytes: 0, time: 0 };

  constructor(readonly owner?: Owner) {}

  /** Makes the cache's folder if need be, and tells one life of it from the next. */
  prepare(): string {
    if (!fs.existsSync(this.folder)) {
      // Hidden tests lie in here: closed to other users, open to a launcher that is handed the inner folder.
      makeFolders(this.folder);
      fs.chmodSync(path.dirname(this.folder), 0o700);
      fs.chmodSync(this.folder, 0o755);
    }
    const { ino, birthtimeMs } = fs.statSync(this.folder);
    return `${ino}:${birthtimeMs}`;
  }

  /** An entry that was made for another owner cannot be mounted, and counts as none. */
  find(name: string): CachedFolder | undefined {
    const found = new CachedFolder(path.join(this.folder, name));
    const uid = fs.lstatSync(found.content, { throwIfNoEntry: false })?.uid;
    if (uid !== (this.owner ?? process.getuid?.())) return undefined;
    found.markInUse();
    return found;
  }

  /** Callers that ask for a missing entry at once share one `make`. Gives nothing if the cache was cleared meanwhile. */
  async findOrMake(name: string, make: () => Promise<unknown>): Promise<CachedFolder | undefined> {
    const known = this.find(name);
    if (known) return known;
    const making = this.making.get(name) ?? make().finally(() => this.making.delete(name));
    this.making.set(name, making);
    await making;
    return this.find(name);
  }

  discard(name: string): void {
    discardFolder(path.join(this.folder, name));
  }

  /**
   * Makes an entry, and gives false if another process made it first. `fill` is given its home, with `files` in
   * it, and may give the entry's size. A home is never empty, so a rename cannot replace one that is in use.
   */
  async make(name: string, fill: (home: FolderWriter) => unknown): Promise<boolean> {
    this.prepare();
    const home = path.join(this.folder, name);
    if (fs.existsSync(home) && !this.find(name)) this.discard(name);
    return withStaging(home, async (staged) => {
      const writer = new FolderWriter(staged, this.owner);
      for (const folder of ['', 'files']) writer.makeFolder(folder);
      const size = await fill(writer);
      const bytes = typeof size === 'number' ? size : await inSlices(measureDiskUse(staged));
      this.makeRoom(bytes);
      fs.writeFileSync(`${home}.used`, String(bytes));
      try {
        fs.renameSync(staged, home);
        return true;
      } catch (error) {
        if (!this.find(name)) throw error;
        return false;
      }
    });
  }

  /** The least recently used first. */
  entries(): { name: string; bytes: number; usedAt: number }[] {
    return entriesOf(this.folder)
      .filter(({ name }) => ENTRY_NAME.test(name))
      .map(({ name }) => ({ name, ...useOf(path.join(this.folder, `${name}.used`)) }))
      .sort((a, b) => a.usedAt - b.usedAt);
  }

  /** Looking through the cache costs as much as it has entries, so many small ones share one look. */
  private makeRoom(incomingBytes: number): void {
    this.sinceLook.bytes += incomingBytes;
    if (this.sinceLook.bytes < cacheLimit() / 100 && Date.now() - this.sinceLook.time < MINUTE) return;
    this.sinceLook = { bytes: 0, time: Date.now() };
    const entries = this.entries();
    let excess = entries.reduce((sum, entry) => sum + entry.bytes, incomingBytes) - cacheLimit();
    for (const { name, bytes, usedAt } of entries) {
      if (excess <= 0 || Date.now() - usedAt < IN_USE_MS) break;
      this.discard(name);
      fs.rmSync(path.join(this.folder, `${name}.used`), { force: true });
      excess -= bytes;
    }
    sweepStaging(this.folder);
  }
}

function useOf(marker: string): { bytes: number; usedAt: number } {
  try {
    return { bytes: Number(fs.readFileSync(marker, 'utf8')), usedAt: fs.statSync(marker).mtimeMs };
  } catch (error) {
    // Another process is evicting it.
    if (codeOf(error) !== 'ENOENT') throw error;
    return { bytes: 0, usedAt: 0 };
  }
}
