import fs from 'node:fs';
import path from 'node:path';
import {
  flush,
  flushFolder,
  makeFolders,
  renameDurably,
  sweepStaging,
  withStagingPath,
} from '../core/atomic.js';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { MiB } from '../core/sizes.js';
import type { Task } from '../task/task.js';
import { closeLike } from '../tree/readers.js';
import { type Episode, ownFiles } from './episode.js';
import { replayEpisode } from './replay.js';
import { type SharedFile, sharedFilesOf } from './shared-files.js';

const STICKY = 0o1000;

export interface Published {
  /** The episode's folder, and its name inside the output folder. */
  folder: string;
  member: string;
}

/** An output folder. An episode appears in it whole, checked and on the disk, or not at all. */
export class EvidenceStore {
  private readonly shared: string;
  /** The most that a folder with evidence in it may allow. */
  private mode = 0o777;
  private readonly copying = new Map<string, Promise<void>>();

  private readonly sharedFiles = new WeakMap<Task, SharedFile[]>();

  private constructor(readonly folder: string) {
    this.shared = path.join(folder, '.shared');
  }

  /** Proves by a real write that the folder can hold evidence. That is open to no one who cannot read `packageFolder`. */
  static async open(folder: string, packageFolder?: string): Promise<EvidenceStore> {
    const store = new EvidenceStore(path.resolve(folder));
    try {
      makeFolders(store.folder);
      sweepStaging(store.folder);
      await store.probe();
      if (packageFolder) await store.closeLike(packageFolder);
    } catch (error) {
      const message = `Cannot write evidence to ${folder} (${codeOf(error) ?? messageOf(error)}). Give --output a writable folder, with free space, on a filesystem with hard links.`;
      throw new TrvsError('OUTPUT_UNWRITABLE', message, { folder }, { cause: error });
    }
    return store;
  }

  /** Writes, links and flushes as a publication does. */
  probe(): Promise<void> {
    return withStagingPath(path.join(this.folder, 'probe'), async (staged) => {
      fs.mkdirSync(staged);
      fs.writeFileSync(`${staged}/probe`, 'probe');
      fs.linkSync(`${staged}/probe`, `${staged}/link`);
      await Promise.all([
        flush(`${staged}/probe`),
        flush(this.folder),
        flush(path.dirname(this.folder)).catch(() => {}),
      ]);
    });
  }

  /** Throws OUTPUT_PUBLISH_FAILED, whose cause alone holds host paths. */
  async publish(episode: Episode): Promise<Published> {
    const member = episode.receipt.episode_id;
    const folder = path.join(this.folder, member);
    try {
      await withStagingPath(folder, async (staged) => {
        const written = await this.stage(episode, staged);
        await this.readBack(staged);
        await Promise.all([...written, staged].map(flush));
        await this.moveIntoPlace(staged, folder);
      });
    } catch (error) {
      const cause = codeOf(error) ?? 'INTERNAL_ERROR';
      throw new TrvsError(
        'OUTPUT_PUBLISH_FAILED',
        `The episode could not be published (${cause}). Check the output folder and its free space.`,
        { cause },
        { cause: error },
      );
    }
    return { folder, member };
  }

  /** A folder that has other uses, as /tmp has, keeps its mode. Only what is put in it is closed. */
  private async closeLike(packageFolder: string): Promise<void> {
    const { uid, mode } = fs.statSync(this.folder);
    const isOurs = uid === process.getuid?.() && !(mode & STICKY);
    if (isOurs && (fs.existsSync(this.shared) || fs.readdirSync(this.folder).length === 0))
      closeLike(this.folder, [packageFolder]);
    await withStagingPath(path.join(this.folder, 'probe'), async (staged) => {
      fs.mkdirSync(staged);
      closeLike(staged, [packageFolder]);
      this.mode = fs.statSync(staged).mode & 0o777;
    });
  }

  private async stage(episode: Episode, staged: string): Promise<string[]> {
    // On ext4 this is the slowest call of all, so it is kept off the event loop.
    await fs.promises.mkdir(staged, this.mode);
    for (const file of this.sharedFilesOf(episode.task)) await this.link(file, `${staged}/${file.member}`);
    const files = ownFiles(episode);
    for (const [name, content] of files) {
      if (content.length > MiB) await fs.promises.writeFile(`${staged}/${name}`, content);
      else fs.writeFileSync(`${staged}/${name}`, content);
    }
    return files.map(([name]) => `${staged}/${name}`);
  }

  private async readBack(folder: string): Promise<void> {
    const { result, problems } = await replayEpisode(folder, null);
    if (result !== 'closed')
      throw new TrvsError('EPISODE_DAMAGED', `${folder} does not verify: ${problems.join('; ')}`);
  }

  private async moveIntoPlace(staged: string, folder: string): Promise<void> {
    try {
      await renameDurably(staged, folder);
    } catch (error) {
      if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') throw error;
      // The same episode is there already. Its publisher may not have flushed the rename yet.
      if ((await replayEpisode(folder, null)).result === 'closed') return flushFolder(this.folder);
      // A damaged copy must not cost that candidate its reward for ever. It is kept, out of sight.
      fs.renameSync(folder, path.join(this.folder, `.damaged-${path.basename(folder)}-${Date.now()}`));
      await renameDurably(staged, folder);
    }
  }

  private sharedFilesOf(task: Task): SharedFile[] {
    const files = this.sharedFiles.get(task) ?? sharedFilesOf(task, this.shared);
    this.sharedFiles.set(task, files);
    return files;
  }

  /** Episodes that come together share one look at a copy, which may take seconds. */
  private async link(file: SharedFile, target: string): Promise<void> {
    await this.onceAtATime(file, () => file.check().catch(() => this.copyIn(file)));
    try {
      fs.linkSync(file.copy, target);
    } catch {
      // It is out of links, or has just gone. Earlier episodes keep the copy that they have.
      await this.onceAtATime(file, () => this.copyIn(file));
      fs.linkSync(file.copy, target);
    }
  }

  private onceAtATime({ copy }: SharedFile, start: () => Promise<void>): Promise<void> {
    const work = this.copying.get(copy) ?? start().finally(() => this.copying.delete(copy));
    this.copying.set(copy, work);
    return work;
  }

  private copyIn({ write, copy, check }: SharedFile): Promise<void> {
    // It is staged in the output folder itself, which is the one that is swept.
    return withStagingPath(path.join(this.folder, path.basename(copy)), async (staged) => {
      if (!fs.existsSync(this.shared)) fs.mkdirSync(this.shared, { recursive: true, mode: this.mode });
      await write(staged);
      fs.chmodSync(staged, 0o444);
      await flush(staged);
      await renameDurably(staged, copy);
      // Reading an episode back would hash it in one go.
      await check();
    });
  }
}
