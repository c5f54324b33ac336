// A program of its own, which runs in a sandbox: unpack-layer DIGEST FOLDER <BLOB
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import zlib from 'node:zlib';
import { Decompress } from 'fzstd';
import { Parser, type ReadEntry } from 'tar';
import { messageOf } from '../../core/errors.js';
import { formatSize, GiB, KiB, MiB } from '../../core/sizes.js';
import { BLOB_CHANGED, LAYER_INDEX, type LayerEntry, MAX_IMAGE_ENTRIES } from './layer-index.js';

const MAX_PATH_BYTES = 2048;
const MAX_INDEX_BYTES = 256 * MiB;
const [digest, folder] = process.argv.slice(2) as [string, string];
const maxBytes = Math.min(64 * GiB, 512 * MiB + 200 * fs.fstatSync(0).size);

const entries: LayerEntry[] = [];
const totals = { read: 0, declared: 0, names: 0 };

function blob(): fs.ReadStream {
  return fs.createReadStream('', { fd: 0, start: 0, autoClose: false, highWaterMark: 256 * KiB });
}

function refuse(problem: string, exitCode = 1): never {
  fs.writeSync(2, problem);
  process.exit(exitCode);
}

function assertFits(bytes: number): void {
  if (bytes > maxBytes) refuse(`it unpacks to more than ${formatSize(maxBytes)}`);
}

/** Every file is its owner's to read and write, and none keeps a set-id bit. Byte code goes by the time. */
function writeFile(entry: ReadEntry, file: string): void {
  const descriptor = fs.openSync(file, 'wx');
  entry.on('data', (chunk: Buffer) => fs.writeFileSync(descriptor, chunk));
  entry.on('end', () => {
    fs.fchmodSync(descriptor, ((entry.mode ?? 0) & 0o777) | 0o600);
    fs.futimesSync(descriptor, entry.mtime ?? 0, entry.mtime ?? 0);
    fs.closeSync(descriptor);
  });
}

/** Devices and pipes are left out. */
function take(entry: ReadEntry): void {
  const { type, path, size, linkpath = '' } = entry;
  const longest = Math.max(Buffer.byteLength(path), Buffer.byteLength(linkpath));
  if (longest > MAX_PATH_BYTES) refuse(`it has a path of more than ${MAX_PATH_BYTES} bytes`);
  totals.names += path.length + linkpath.length;
  if (entries.length >= MAX_IMAGE_ENTRIES || totals.names > MAX_INDEX_BYTES) refuse('it has too many files');
  totals.declared += size;
  assertFits(totals.declared);
  if (type === 'File' || type === 'OldFile' || type === 'ContiguousFile') {
    writeFile(entry, `${folder}/${entries.length}`);
    entries.push(['file', path, size]);
  } else if (type === 'Directory') entries.push(['folder', path]);
  else if (type === 'SymbolicLink' || type === 'Link')
    entries.push([type === 'Link' ? 'link' : 'symlink', path, linkpath]);
  entry.resume();
}

async function unpack(): Promise<void> {
  const parser = new Parser({ onReadEntry: take });
  let isEmpty = true;
  parser.on('warn', (_, message) => isEmpty || refuse(`it is no whole tar archive (${message})`));
  const feed = (chunk: Uint8Array): void => {
    totals.read += chunk.length;
    assertFits(totals.read);
    isEmpty &&= chunk.every((byte) => byte === 0);
    parser.write(Buffer.from(chunk));
  };
  const feedAll = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    for await (const chunk of chunks) feed(chunk);
  };
  const head = Buffer.alloc(4);
  fs.readSync(0, head, 0, head.length, 0);
  if (head.readUInt16BE() === 0x1f8b) await pipeline(blob(), zlib.createGunzip({ chunkSize: MiB }), feedAll);
  else if (head.readUInt32BE() !== 0x28b52ffd) await feedAll(blob());
  else {
    const zstd = new Decompress(feed);
    for await (const chunk of blob()) zstd.push(chunk);
    zstd.push(new Uint8Array(), true);
  }
  parser.end();
}

try {
  const hash = createHash('sha256');
  for await (const chunk of blob()) hash.update(chunk);
  if (`sha256:${hash.digest('hex')}` !== digest) refuse('', BLOB_CHANGED);
  await unpack();
  fs.writeFileSync(`${folder}/${LAYER_INDEX}`, JSON.stringify(entries));
} catch (error) {
  refuse(messageOf(error));
}
