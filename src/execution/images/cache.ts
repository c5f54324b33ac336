// Images in the cache. A layer is unpacked once, and each image that has it links to its files.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import PQueue from 'p-queue';
import { codeOf, TrvsError } from '../../core/errors.js';
import { shippedPath, userFolder } from '../../core/locations.js';
import { KiB } from '../../core/sizes.js';
import { inSlices } from '../../core/slices.js';
import { printableLine } from '../../core/text.js';
import { blobFile } from '../../toolchain/image/folder.js';
import { type Blob, changedBlob, hexOf, type Manifest } from '../../toolchain/image/manifest.js';
import { assertMayBeHad, fromFirstPlace, readImage } from '../../toolchain/image/sources.js';
import type { ImageAddress } from '../../toolchain/toolchain.js';
import { type CachedFolder, CacheFolders } from '../../tree/cache/folders.js';
import { textFile } from '../../tree/files.js';
import { findBubblewrap } from '../bubblewrap/host.js';
import { SANDBOX_OWNER } from '../bubblewrap/privileges.js';
import { ImageTree } from './flatten.js';
import { BLOB_CHANGED } from './layer-index.js';
import { ImageRoot, ROOT_LISTING } from './root.js';

const FOLDER_BYTES = 4 * KiB;
const run = promisify(execFile);

/** The unpacker can write to `folder` alone, and has no network and no privilege. */
async function unpackLayer(file: string, { digest }: Blob, folder: string, place: string): Promise<void> {
  const isolation = [
    '--unshare-all',
    '--unshare-user',
    '--cap-drop',
    'ALL',
    '--die-with-parent',
    '--new-session',
  ];
  const unpacker = [process.execPath, shippedPath('dist', 'unpack-layer.js'), digest, folder];
  const words = [
    ...isolation,
    '--clearenv',
    '--ro-bind',
    '/',
    '/',
    '--dev',
    '/dev',
    '--bind',
    folder,
    folder,
    ...unpacker,
  ];
  const blob = fs.openSync(file, 'r');
  const child = spawn(findBubblewrap().program, words, { stdio: [blob, 'ignore', 'pipe'] });
  fs.closeSync(blob);
  const [said, [exitCode]] = await Promise.all([
    text(child.stderr as NodeJS.ReadableStream),
    once(child, 'close'),
  ]);
  if (exitCode === BLOB_CHANGED) throw changedBlob(digest, place);
  if (exitCode === 0) return;
  const message = `The layer ${digest} cannot be unpacked: ${printableLine(said.slice(0, 500))}.`;
  throw new TrvsError('IMAGE_INVALID', message, { digest });
}

export class ImageCache {
  private static readonly byFolder = new Map<string, ImageCache>();
  private readonly cache = new CacheFolders(SANDBOX_OWNER);
  private readonly roots = new Map<string, ImageRoot>();
  /** One image at a time, so that the layers which two share are fetched once. */
  private readonly turns = new PQueue({ concurrency: 1 });

  static get current(): ImageCache {
    const known = ImageCache.byFolder.get(userFolder('CACHE')) ?? new ImageCache();
    ImageCache.byFolder.set(userFolder('CACHE'), known);
    return known;
  }

  async rootOf(address: ImageAddress): Promise<ImageRoot> {
    const known = this.roots.get(address.digest);
    const root = known?.isStillThere() ? known : await this.restore(address);
    this.roots.set(address.digest, root);
    root.markInUse();
    return root;
  }

  /** Quick, and with no network. */
  async assertAvailable(address: ImageAddress): Promise<void> {
    if (!this.entry('root', address)) await assertMayBeHad(address);
  }

  /** Has `take` called with a file for each of some layers. It throws IMAGE_DAMAGED for one that has changed. */
  async withBlobs(
    address: ImageAddress,
    manifest: Manifest,
    pending: () => Blob[],
    take: (file: string, blob: Blob, place: string) => Promise<void>,
  ): Promise<void> {
    if (pending().length === 0) return;
    const pull = `pull-${hexOf(address.digest)}`;
    const scratch = async (): Promise<string> => {
      const bytes = pending().reduce((sum, { size }) => sum + size, 0);
      if (!this.cache.find(pull)) await this.cache.make(pull, () => bytes);
      return this.made(pull).content;
    };
    await fromFirstPlace(address, async (place) => {
      const folder = await place.layers({ digest: address.digest, manifest, wanted: pending(), scratch });
      for (let [blob] = pending(); blob; [blob] = pending()) {
        await take(blobFile(folder, blob.digest), blob, place.name).catch((error: unknown) => {
          if (codeOf(error) === 'IMAGE_DAMAGED') this.cache.discard(pull);
          throw error;
        });
      }
    });
    this.cache.discard(pull);
  }

  private entry(kind: 'root' | 'layer', { digest }: Pick<Blob, 'digest'>): CachedFolder | undefined {
    return this.cache.find(`${kind}-${hexOf(digest)}`);
  }

  private made(name: string): CachedFolder {
    const made = this.cache.find(name);
    if (made) return made;
    throw new TrvsError('SANDBOX_LAYER_LOST', 'The cache was cleared while an image was unpacked.');
  }

  private async restore(address: ImageAddress): Promise<ImageRoot> {
    const { manifest } = await readImage(address);
    // A root that has outlived a layer would hold that layer's files uncounted.
    const isThere = (): unknown =>
      this.entry('root', address) && manifest.layers.every((layer) => this.entry('layer', layer));
    if (!isThere()) await this.turns.add(async () => isThere() || this.build(address, manifest));
    const root = this.made(`root-${hexOf(address.digest)}`);
    return new ImageRoot(
      root,
      manifest.layers.flatMap((layer) => this.entry('layer', layer) ?? []),
    );
  }

  private async build(address: ImageAddress, manifest: Manifest): Promise<void> {
    const outlived = this.entry('root', address);
    const missing = (): Blob[] => manifest.layers.filter((layer) => !this.entry('layer', layer));
    await this.withBlobs(address, manifest, missing, (file, blob, place) =>
      this.unpack(file, blob, place),
    ).catch((error: unknown) => {
      // Another process may have done the same, and cleared the blobs away.
      if (missing().length > 0) throw error;
    });
    if (outlived?.isStillThere()) this.cache.discard(`root-${hexOf(address.digest)}`);
    const tree = new ImageTree();
    for (const { digest } of manifest.layers)
      await inSlices(tree.add(this.made(`layer-${hexOf(digest)}`).content));
    tree.furnish();
    await this.cache.make(`root-${hexOf(address.digest)}`, async (home) => {
      const listing: [string, number][] = [];
      await inSlices(tree.write(home, listing));
      const record = textFile(JSON.stringify(listing));
      home.write(ROOT_LISTING, record);
      // Its files are counted with their layers.
      return record.bytes.length + FOLDER_BYTES * listing.filter(([path]) => path.endsWith('/')).length;
    });
  }

  private async unpack(file: string, blob: Blob, place: string): Promise<void> {
    await this.cache.make(`layer-${hexOf(blob.digest)}`, async ({ root }) => {
      const folder = fs.realpathSync(`${root}/files`);
      if (SANDBOX_OWNER !== undefined) fs.chownSync(folder, 0, process.getgid?.() ?? 0);
      await unpackLayer(file, blob, folder, place);
      if (SANDBOX_OWNER !== undefined)
        await run('chown', ['-R', `${SANDBOX_OWNER}:${SANDBOX_OWNER}`, folder]);
      // A layer is not checked again, so it has to outlast a power cut.
      await run('sync', ['-f', folder]);
    });
  }
}
