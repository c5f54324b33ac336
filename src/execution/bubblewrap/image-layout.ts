// An image as the sandbox's root. It is read-only, but for some folders that get an overlay of their own.
import fs from 'node:fs';
import path from 'node:path';
import type { MountedImage } from '../../toolchain/toolchain.js';
import { isWithin } from '../../tree/files.js';
import type { ImageRoot } from '../images/root.js';

/** An overlay in the launcher's own paths. */
export interface Overlay {
  lower: string;
  upper: string;
  work: string;
  /** Where the launcher mounts it, if bubblewrap cannot. */
  merged: string;
}

export class ImageLayout {
  readonly overlays: (Overlay & { at: string })[];
  private readonly source: string;

  /** `upper` is the folder under which the overlays write. */
  constructor(
    readonly root: ImageRoot,
    private readonly image: MountedImage,
    upper: string,
  ) {
    this.source = `/layers/${path.basename(root.folder.home)}/files`;
    this.overlays = [...new Set(image.writable)]
      .filter((at) => root.kindAt(at) === 'folder')
      .sort()
      .map((at, index) => ({
        at,
        lower: this.source + at,
        upper: `${upper}/writable-${index}`,
        work: `/scratch/work-${index}`,
        merged: `/control/writable-${index}`,
      }));
  }

  /** `mounts` are the host's paths that will be shown on top. */
  arguments(mounts: string[], isMounted: boolean): string[] {
    const { root, image } = this;
    const folders = [image.workdir, '/var/tmp', '/etc'].filter((at) => root.kindAt(at) !== 'folder');
    const names = ['hosts', 'hostname', 'resolv.conf'].map((name) => `/etc/${name}`);
    return [
      ...this.shown('', [...folders, ...mounts]),
      ...this.overlays.flatMap(({ at, lower, upper, work, merged }) =>
        isMounted ? ['--bind', merged, at] : ['--overlay-src', lower, '--overlay', upper, work, at],
      ),
      ...names.flatMap((at) => ['--ro-bind-try', `/jail${at}`, at]),
      ...image.hidden.flatMap((at) => this.mask(at)),
    ];
  }

  /** A read-only folder takes no new mount point, so each on the way to one is shown entry by entry. */
  private shown(folder: string, points: string[]): string[] {
    const entries = fs.readdirSync(this.root.folder.content + folder, { withFileTypes: true });
    return entries.flatMap((entry) => {
      const at = `${folder}/${entry.name}`;
      if (at === this.image.workdir || points.includes(at)) return [];
      if (points.some((point) => isWithin(point, at)))
        return entry.isDirectory() ? this.shown(at, points) : [];
      if (entry.isSymbolicLink()) return ['--symlink', fs.readlinkSync(this.root.folder.content + at), at];
      // Each mount costs a little of every launch.
      const isEmpty = entry.isDirectory() && fs.readdirSync(this.root.folder.content + at).length === 0;
      return isEmpty ? ['--dir', at] : ['--ro-bind', this.source + at, at];
    });
  }

  private mask(at: string): string[] {
    const kind = this.root.kindAt(at);
    if (kind === 'file') return ['--ro-bind', '/control/nothing', at];
    return kind === 'folder' ? ['--tmpfs', at, '--remount-ro', at] : [];
  }
}
