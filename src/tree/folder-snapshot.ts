import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import { MiB } from '../core/sizes.js';
import type { FileContent } from './files.js';
import { borrowContent, FolderWriter, listFolder, readContent } from './folder.js';
import { entryOf, type FileEntry, isSameEntry, Snapshot } from './snapshot.js';

const MAX_HELD_BYTES = 256 * MiB;

/** Reads folders as snapshots, each once. It holds the first bytes that it reads, which spares most a second read. */
export class FolderReader {
  private readonly known = new Map<string, Snapshot>();
  private heldBytes = 0;

  read(given: string): Snapshot {
    const folder = fs.realpathSync(given);
    const snapshot = this.known.get(folder) ?? this.readFiles(folder, listFolder(folder));
    this.known.set(folder, snapshot);
    return snapshot;
  }

  /** Only these files of a folder, which must come in order. */
  readFiles(folder: string, names: string[]): Snapshot {
    const listing = new Map<string, FileEntry>();
    const held = new Map<string, Buffer>();
    for (const name of names) {
      const content = borrowContent(`${folder}/${name}`);
      listing.set(name, entryOf(content));
      if (this.heldBytes + content.bytes.length > MAX_HELD_BYTES) continue;
      this.heldBytes += content.bytes.length;
      held.set(name, Buffer.from(content.bytes));
    }
    return new Snapshot(
      () => listing,
      (name) => held.get(name) ?? readAgain(`${folder}/${name}`, listing.get(name)).bytes,
    );
  }
}

function readAgain(file: string, entry: FileEntry | undefined): FileContent {
  const content = readContent(file);
  if (isSameEntry(entryOf(content), entry)) return content;
  throw new TrvsError('FILE_ACCESS', `${file} changed while trvs was reading it. Run the command again.`, {
    path: file,
  });
}

/** Writes a tree to a new folder, for people to read and edit. */
export function writeFolder(folder: string, tree: Snapshot): void {
  fs.mkdirSync(path.dirname(folder), { recursive: true });
  const writer = new FolderWriter(folder);
  writer.makeFolder('');
  for (const [name, content] of tree.contents()) writer.write(name, content, null);
}
