// How trees are stored: as layers, which are archives that several trees may share.
import { createHash } from 'node:crypto';
import path from 'node:path';
import { LRUCache } from 'lru-cache';
import { isShortage, messageOf, TrvsError } from '../core/errors.js';
import { FileMemo } from '../core/file-memo.js';
import { readablePath } from '../core/held-files.js';
import { MiB } from '../core/sizes.js';
import { atOnce, inSlices, type Steps } from '../core/slices.js';
import { type ArchiveReader, checkedFiles, type Member, piecesOf, withArchive } from './archive.js';
import { entryOfPieces, type FileEntry, inOrder, type Listing, Snapshot, snapshotId } from './snapshot.js';

const MAX_FILES_INDEXED = 1_000_000;

/** Where a file lies. Every whole copy of a layer has the same bytes, so this holds for all of them. */
interface StoredFile extends FileEntry {
  layer: string;
  member: Member;
}

const provenIds = new FileMemo<string>(200_000);
/** By the id of a layer, or by the ids of a tree and its layers. */
const listings = new LRUCache<string, Listing<StoredFile>>({
  maxSize: MAX_FILES_INDEXED,
  // The cap lets the largest tree in too.
  sizeCalculation: ({ size }) => Math.min(size + 1, MAX_FILES_INDEXED / 4),
});

export function layerFileName(id: string): string {
  return `${id}.tar`;
}

function damaged(id: string, problem: string): TrvsError {
  const file = layerFileName(id);
  return new TrvsError('LAYER_DAMAGED', `${file} is damaged: ${problem}. Restore it from a good copy.`, {
    file,
  });
}

function joined(pieces: Iterable<Buffer>): Buffer {
  const copies = Array.from(pieces, (piece) => Buffer.from(piece));
  return copies.length === 1 ? (copies[0] as Buffer) : Buffer.concat(copies);
}

/** One archive, named by the id of the files in it. It is read in place; only running code needs it unpacked. */
export class Layer extends Snapshot {
  private readonly path: string;

  constructor(id: string, folder: string) {
    super(
      () => listings.get(id) ?? this.listing(),
      (name) => joined(this.readStored(this.files.get(name) as StoredFile)),
      id,
    );
    this.path = `${folder}/${layerFileName(id)}`;
  }

  get file(): string {
    return readablePath(this.path);
  }

  /** Throws unless the archive holds the files that the id names. Each file is hashed once per process. */
  *verify(): Steps {
    try {
      const { value, remember } = provenIds.look(this.file);
      if ((value ?? remember((yield* this.index()).id)) !== this.id)
        throw new Error('it holds other files than its id names');
    } catch (error) {
      throw this.fault(error);
    }
  }

  *load(): Steps<Listing<StoredFile>> {
    yield* this.verify();
    return listings.get(this.id) ?? (yield* this.index()).listing;
  }

  listing(): Listing<StoredFile> {
    return atOnce(this.load());
  }

  /** Throws after the last piece if they are not the file's. */
  *readStored({ member, sha256: expected }: StoredFile): Generator<Buffer> {
    const digest = createHash('sha256');
    try {
      for (const piece of withArchive(this.file, 0, (read) => piecesOf(read, member))) {
        digest.update(piece);
        yield piece;
      }
      if (digest.digest('hex') !== expected) throw new Error(`${member.path} has changed`);
    } catch (error) {
      throw this.fault(error);
    }
  }

  private fault(error: unknown): unknown {
    return isShortage(error) ? error : damaged(this.id, messageOf(error));
  }

  private *index(): Steps<{ id: string; listing: Listing<StoredFile> }> {
    const listing = new Map<string, StoredFile>();
    const layer = this.id;
    function* hashFiles(read: ArchiveReader, size: number): Steps {
      for (const member of checkedFiles(read, size))
        listing.set(member.path, {
          ...(yield* entryOfPieces(member.mode, piecesOf(read, member))),
          layer,
          member,
        });
    }
    yield* withArchive(this.file, MiB, hashFiles);
    const id = snapshotId(listing);
    if (id === this.id) listings.set(id, listing);
    return { id, listing };
  }
}

function joinLayers(id: string, layers: Layer[]): Listing<StoredFile> {
  const entries = layers.flatMap((layer) => [...layer.listing()]);
  const listing = inOrder(entries);
  const isOneLayer = layers.length === 1 && layers[0]?.id === id;
  if (isOneLayer || (listing.size === entries.length && snapshotId(listing) === id)) return listing;
  throw new TrvsError(
    'LAYER_DAMAGED',
    `The layers of ${id} do not add up to it. Restore them from a good copy.`,
  );
}

/** A tree whose files lie in some layers, each in one. The layers hold no other file, so they give none away. */
export class StoredTree extends Snapshot {
  readonly layers: Layer[];

  constructor(id: string, layerIds: string[], folder: string) {
    const layers = layerIds.map((layer) => new Layer(layer, path.resolve(folder)));
    const key = [id, ...layerIds].join();
    const list = (): Listing<StoredFile> => {
      const known = listings.get(key);
      if (known) return known;
      const listing = joinLayers(id, layers);
      listings.set(key, listing);
      return listing;
    };
    const pieces = (name: string): Iterable<Buffer> => {
      const file = list().get(name) as StoredFile;
      return (layers[layerIds.indexOf(file.layer)] as Layer).readStored(file);
    };
    super(list, (name) => joined(pieces(name)), id, pieces);
    this.layers = layers;
  }

  /** Throws unless these very archives are whole, and add up to the tree that the id names. */
  verify(): void {
    for (const layer of this.layers) atOnce(layer.verify());
    void this.files;
  }
}

/** The parts in which a tree is stored. One that is not stored yet is a single part. */
export function layersOf(tree: Snapshot): Snapshot[] {
  return tree instanceof StoredTree ? tree.layers : [tree];
}

/** Checks those of some trees that are stored, and gives their layers. */
export function verifiedLayers(trees: Snapshot[]): Layer[] {
  const stored = trees.filter((tree) => tree instanceof StoredTree);
  for (const tree of stored) tree.verify();
  return stored.flatMap(({ layers }) => layers);
}

const loading = new Map<string, Promise<unknown>>();

/** Reads the listings of stored trees ahead of their use, so that the first use does not hold the thread up. */
export async function loadTrees(trees: Snapshot[]): Promise<void> {
  for (const layer of trees.flatMap(layersOf)) {
    if (!(layer instanceof Layer) || listings.has(layer.id)) continue;
    const work = loading.get(layer.id) ?? inSlices(layer.load()).finally(() => loading.delete(layer.id));
    loading.set(layer.id, work);
    await work;
  }
}
