import fs from 'node:fs';
import os from 'node:os';
import { userFolder } from '../../core/locations.js';
import { inSlices } from '../../core/slices.js';
import { CacheFolders } from '../../tree/cache/folders.js';
import { TreeCache, type UnpackedTree } from '../../tree/cache/tree-cache.js';
import type { Snapshot } from '../../tree/snapshot.js';
import { RepositoryCache } from '../git-view.js';
import type { Sandbox, WorkspaceSpec } from '../workspace.js';
import { findBubblewrap } from './host.js';
import { Launcher } from './launcher.js';
import { masksFor, type Shape } from './layout.js';
import { SANDBOX_OWNER } from './privileges.js';
import { failuresNotedIn, WarmCaches } from './warm-caches.js';
import { SandboxedWorkspace } from './workspace.js';

const MAX_IDLE_LAUNCHERS = 4 * os.availableParallelism();

function identityOf(folder: string): string {
  const stat = fs.existsSync(folder) ? fs.statSync(folder) : undefined;
  return `${stat?.ino}:${stat?.birthtimeMs}`;
}

/** Hands out workspaces, and keeps the emptied launchers of finished ones for the next of the same shape. */
export class BubblewrapSandbox implements Sandbox {
  readonly kind = 'bubblewrap';
  readonly privateFolders: string[];
  private readonly bubblewrap = findBubblewrap();
  private readonly cache = new CacheFolders(SANDBOX_OWNER);
  private readonly trees = new TreeCache(this.cache);
  private readonly repositories = new RepositoryCache(this.cache);
  private readonly warm = new WarmCaches(this.cache, (spec) => this.open(spec));
  private readonly idle: { key: string; launcher: Launcher }[] = [];
  private readonly launchers = new Set<Launcher>();
  private readonly stopping = new Set<Promise<void>>();

  /** `privateFolders` stay out of sight even under a toolchain folder. */
  constructor(privateFolders: string[]) {
    this.privateFolders = [...privateFolders, userFolder('CACHE')];
  }

  async open(spec: WorkspaceSpec): Promise<SandboxedWorkspace> {
    const { image } = spec.toolchain;
    const root = image && (await (await import('../images/cache.js')).ImageCache.current.rootOf(image));
    const lower = { ...(await this.unpack(spec)), root };
    const shape: Omit<Shape, 'masks'> = {
      cache: this.cache.folder,
      cacheLife: this.cache.prepare(),
      mounts: [...new Set([...spec.toolchain.mounts, ...(spec.mounts ?? [])])],
      hasImage: image !== undefined,
      network: spec.network ?? false,
      disk: spec.limits.disk,
      memory: spec.limits.memory,
      processes: spec.limits.processes,
    };
    const masked = [...this.privateFolders, ...(spec.toolchain.masks ?? [])];
    // A mount or a mask stays with the folder that it was made for, and not with one that takes its name.
    const key = JSON.stringify([shape, [...shape.mounts, ...masked].map(identityOf)]);
    const launcher = this.takeIdle(key) ?? (await this.startLauncher(shape, masked));
    const workspace = new SandboxedWorkspace(launcher, this.bubblewrap, spec, lower, (clean) =>
      this.takeBack(key, launcher, clean),
    );
    try {
      await inSlices(workspace.fill());
    } catch (error) {
      this.stop(launcher);
      throw error;
    }
    return workspace;
  }

  async close(): Promise<void> {
    this.idle.length = 0;
    for (const launcher of this.launchers) this.stop(launcher);
    await Promise.all(this.stopping);
  }

  private async unpack(spec: WorkspaceSpec): Promise<UnpackedTree & { failedSetup: string }> {
    const { trees, hidden, git, toolchain } = spec;
    const warm = await this.warm.foldersFor(spec);
    const visible = git ? await this.unpackForAgent(trees) : await this.trees.unpack(trees);
    const above = hidden ? [await this.trees.unpackWhole(hidden)] : [];
    const below = git ? [await this.repositories.folderFor(git, visible, toolchain)] : [];
    const failedSetup = warm.map(failuresNotedIn).join('');
    return { ...visible, folders: [...above, ...visible.folders, ...below, ...warm], failedSetup };
  }

  /** In stacked folders, dates and order would show which files another task changes, and so where the fix lies. */
  private async unpackForAgent(trees: Snapshot[]): Promise<UnpackedTree> {
    return { folders: await Promise.all(trees.map((tree) => this.trees.unpackWhole(tree))), strays: [] };
  }

  private async startLauncher(shape: Omit<Shape, 'masks'>, masked: string[]): Promise<Launcher> {
    const masks = masksFor(shape.mounts, masked);
    const launcher = await Launcher.start({ ...shape, masks }, this.bubblewrap.program);
    this.launchers.add(launcher);
    return launcher;
  }

  private takeIdle(key: string): Launcher | undefined {
    const index = this.idle.findLastIndex((entry) => entry.key === key && entry.launcher.alive);
    return index === -1 ? undefined : this.idle.splice(index, 1)[0]?.launcher;
  }

  /** Cleaning costs a process, which is wasted on a launcher that there is no room to keep. */
  private async takeBack(key: string, launcher: Launcher, clean: () => Promise<boolean>): Promise<void> {
    const isWanted = this.idle.filter((entry) => entry.key === key).length < MAX_IDLE_LAUNCHERS;
    if (isWanted && (await clean().catch(() => false))) this.keep(key, launcher);
    else this.stop(launcher);
  }

  private keep(key: string, launcher: Launcher): void {
    this.idle.push({ key, launcher });
    for (const oldest of this.idle.splice(0, this.idle.length - MAX_IDLE_LAUNCHERS))
      this.stop(oldest.launcher);
  }

  private stop(launcher: Launcher): void {
    if (!this.launchers.delete(launcher)) return;
    const stopped = launcher.stop().finally(() => this.stopping.delete(stopped));
    this.stopping.add(stopped);
  }
}
