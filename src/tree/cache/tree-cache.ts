import fs from 'node:fs';
import path from 'node:path';
import { makeFolders, stagingPath, withStaging } from '../../core/atomic.js';
import { codeOf, TrvsError } from '../../core/errors.js';
import { userFolder } from '../../core/locations.js';
import { GiB, parseSize } from '../../core/sizes.js';
import { borrowContent, FolderWriter, isSameContent, listFolder, type Owner } from '../folder.js';
import type { Layer } from '../layer.js';

const DEFAULT_MAX_BYTES = 20 * GiB;
const ENTRY_NAME = /^[a-z]+-[0-9a-f]{64}$/;
const MINUTE = 60_000;
// A layer used this recently may be under a running test, in this process or another.
const IN_USE_MS = 30 * MINUTE;

/** One unpacked copy of a layer. Another copy at the same place has another identity. */
export interface Unpacked {
  folder: string;
  identity: string;
  /** Keeps it from eviction for a while more. */
  markInUse(): void;
}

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

/** False when the copy was evicted or cleared, so that whatever ran on it proves nothing. */
export function isStillThere({ folder, identity }: Unpacked): boolean {
  return identityOf(folder) === identity;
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

/** Layers unpacked by id. Beside each is a file `<id>.used`, which holds its size and dates its last use. */
export class LayerCache {
  readonly folder = path.join(userFolder('CACHE'), 'layers');
  private readonly checked = new Map<string, Unpacked>();
  private readonly unpacking = new Map<string, Promise<Unpacked>>();
  private sinceLook = { bytes: 0, time: 0 };

  constructor(private readonly owner?: Owner) {}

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

  /** The cache is compared with the layer's own bytes once per process, and mended where it differs. */
  unpack(layer: Layer): Promise<Unpacked> {
    return this.entry(layer.id, layer, (folder) => this.restore(layer, folder));
  }

  /** A folder that `build` makes from a layer's files. It is not checked again, so no verdict may rest on it. */
  derive(
    name: string,
    layer: Layer,
    build: (tree: string, staged: string) => Promise<void>,
  ): Promise<Unpacked> {
    return this.entry(name, layer, async (folder) => {
      if (this.isOwn(folder)) return;
      discardFolder(folder);
      const tree = await this.unpack(layer);
      await withStaging(folder, async (staged) => {
        new FolderWriter(staged, this.owner).makeFolder('');
        await build(tree.folder, staged);
        // Another process may have built it meanwhile.
        if (!this.isOwn(folder)) fs.renameSync(staged, folder);
      });
    });
  }

  entries(): { id: string; bytes: number; usedAt: number }[] {
    const ids = fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : [];
    return ids
      .filter((id) => ENTRY_NAME.test(id))
      .map((id) => {
        const marker = path.join(this.folder, `${id}.used`);
        const usedAt = fs.statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? 0;
        return { id, usedAt, bytes: usedAt ? Number(fs.readFileSync(marker, 'utf8')) : 0 };
      });
  }

  private async entry(
    name: string,
    layer: Layer,
    fill: (folder: string) => Promise<void>,
  ): Promise<Unpacked> {
    const known = this.checked.get(name);
    if (known && isStillThere(known)) {
      known.markInUse();
      return known;
    }
    const make = async (): Promise<Unpacked> => {
      this.prepare();
      const folder = path.join(this.folder, name);
      let markedAt = this.markUsed(name, layer);
      const markInUse = (): void => {
        if (Date.now() - markedAt > MINUTE) markedAt = this.markUsed(name, layer);
      };
      await fill(folder);
      const unpacked = { folder, identity: identityOf(folder) ?? '', markInUse };
      this.checked.set(name, unpacked);
      return unpacked;
    };
    const work = this.unpacking.get(name) ?? make().finally(() => this.unpacking.delete(name));
    this.unpacking.set(name, work);
    return work;
  }

  private isOwn(folder: string): boolean {
    return fs.lstatSync(folder, { throwIfNoEntry: false })?.uid === (this.owner ?? process.getuid?.());
  }

  private async restore(layer: Layer, folder: string): Promise<void> {
    if (fs.existsSync(folder) && !this.holds(folder, layer)) discardFolder(folder);
    if (!fs.existsSync(folder)) {
      this.makeRoom(fs.statSync(layer.file).size);
      await withStaging(folder, async (staged) => this.extract(layer, staged, folder));
    }
  }

  private extract(layer: Layer, staged: string, folder: string): void {
    const writer = new FolderWriter(staged, this.owner);
    writer.makeFolder('');
    layer.forEachFile((name, content) => writer.write(name, content));
    try {
      fs.renameSync(staged, folder);
    } catch (error) {
      // Another process unpacked it meanwhile.
      if (!this.holds(folder, layer)) throw error;
    }
  }

  private holds(folder: string, layer: Layer): boolean {
    let same = layer.tree().countUnder('');
    try {
      if (!this.isOwn(folder) || listFolder(folder).length !== same) return false;
      layer.forEachFile((name, content) => {
        if (isSameContent(content, borrowContent(`${folder}/${name}`))) same--;
      });
      return same === 0;
    } catch {
      return false;
    }
  }

  private markUsed(name: string, layer: Layer): number {
    fs.writeFileSync(path.join(this.folder, `${name}.used`), String(fs.statSync(layer.file).size));
    return Date.now();
  }

  /** Looking through the cache costs as much as it has entries, so many small layers share one look. */
  private makeRoom(incomingBytes: number): void {
    this.sinceLook.bytes += incomingBytes;
    if (this.sinceLook.bytes < cacheLimit() / 100 && Date.now() - this.sinceLook.time < MINUTE) return;
    this.sinceLook = { bytes: 0, time: Date.now() };
    this.evict(incomingBytes);
  }

  /** Evicts, least recently used first, and clears what a killed process left half done. */
  private evict(incomingBytes: number): void {
    const entries = this.entries().sort((a, b) => a.usedAt - b.usedAt);
    let excess = entries.reduce((sum, entry) => sum + entry.bytes, incomingBytes) - cacheLimit();
    for (const { id, bytes, usedAt } of entries) {
      if (excess <= 0 || Date.now() - usedAt < IN_USE_MS) break;
      discardFolder(path.join(this.folder, id));
      fs.rmSync(path.join(this.folder, `${id}.used`), { force: true });
      excess -= bytes;
    }
    for (const name of fs.readdirSync(this.folder).filter((entry) => entry.endsWith('.tmp'))) {
      const staged = path.join(this.folder, name);
      const changedAt = fs.statSync(staged, { throwIfNoEntry: false })?.ctimeMs ?? Date.now();
      if (Date.now() - changedAt > IN_USE_MS) fs.rmSync(staged, { recursive: true, force: true });
    }
  }
}
