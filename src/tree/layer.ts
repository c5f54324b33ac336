import fs from 'node:fs';
import path from 'node:path';
import { withStaging } from '../core/atomic.js';
import { messageOf, TrvsError } from '../core/errors.js';
import { FileMemo } from '../core/file-memo.js';
import { contentId, sha256 } from '../core/ids.js';
import { MiB } from '../core/sizes.js';
import { ArchiveWriter, checkedFiles, contentOf, listMembers, withArchive } from './archive.js';
import type { FileContent, FileMode, ListedTree } from './files.js';
import { borrowContent, listFolder } from './folder.js';
import { indexOf, rememberIndex } from './layer-index.js';

type SnapshotRow = [path: string, mode: FileMode, sha256: string];

const provenIds = new FileMemo<string>(200_000);

function snapshotId(files: SnapshotRow[]): string {
  return contentId('snap', { snapshot_version: 'traaviis.snapshot.v1', files });
}

export function layerFileName(id: string): string {
  return `${id}.tar`;
}

/** A file tree stored as one archive. It is read in place; only running code needs it unpacked. */
export class Layer {
  readonly file: string;

  constructor(
    readonly id: string,
    folder: string,
  ) {
    this.file = path.join(folder, layerFileName(id));
  }

  /** Throws unless the archive holds the tree that the id names. Each file is hashed once per process. */
  verify(): void {
    let problem = 'it holds other files than its id names';
    try {
      if (provenIds.get(this.file, () => this.deriveId()) === this.id) return;
    } catch (error) {
      problem = messageOf(error);
    }
    const file = layerFileName(this.id);
    throw new TrvsError('LAYER_DAMAGED', `${file} is damaged: ${problem}. Restore it from a good copy.`, {
      file,
    });
  }

  tree(): ListedTree {
    this.verify();
    const { members, filesUnder } = indexOf(this.id, this.file);
    return {
      modeOf: (name) => members.get(name)?.mode,
      countUnder: (folder) => filesUnder.get(folder) ?? 0,
      paths: () => members.keys(),
      read: (name) => {
        const member = members.get(name);
        return member && withArchive(this.file, 0, (read) => contentOf(read, member));
      },
    };
  }

  /** Visits every file in order. The bytes are valid only during the visit. */
  forEachFile(visit: (path: string, content: FileContent) => void): void {
    this.verify();
    withArchive(this.file, MiB, (read, size) => {
      for (const member of listMembers(read, size)) visit(member.path, contentOf(read, member));
    });
  }

  private deriveId(): string {
    const rows: SnapshotRow[] = [];
    withArchive(this.file, MiB, (read, size) => {
      for (const [name, { mode, bytes }] of checkedFiles(read, size)) rows.push([name, mode, sha256(bytes)]);
    });
    return snapshotId(rows);
  }
}

export interface StoredLayer {
  layer: Layer;
  archiveSha256: string;
}

function writeArchive(source: string, prefix: string, file: string): { id: string; archiveSha256: string } {
  const rows: SnapshotRow[] = [];
  const writer = new ArchiveWriter(file);
  for (const name of listFolder(source)) {
    const content = borrowContent(`${source}/${name}`);
    rows.push([prefix + name, content.mode, sha256(content.bytes)]);
    writer.add(prefix + name, content);
  }
  const id = snapshotId(rows);
  rememberIndex(id, writer.members);
  return { id, archiveSha256: writer.finish() };
}

/** Seals the folder `source` as a layer in `folder`. Its files appear under `mountPath`, or at the top. */
export function storeLayer(source: string, folder: string, mountPath = ''): Promise<StoredLayer> {
  return withStaging(path.join(folder, 'layer'), async (staged) => {
    const { id, archiveSha256 } = writeArchive(source, mountPath && `${mountPath}/`, staged);
    const layer = new Layer(id, folder);
    if (!fs.existsSync(layer.file)) {
      fs.renameSync(staged, layer.file);
      provenIds.get(layer.file, () => id);
    }
    return { layer, archiveSha256 };
  });
}
