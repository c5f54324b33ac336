// The bytes of a plain or a gzipped file, a piece at a time.
import fs from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { KiB, MiB } from '../core/sizes.js';
import { damaged, expansionCounter } from './record.js';

const CHUNK_BYTES = 16 * KiB;
/** Records shrink about tenfold, and a bomb about a thousandfold. */
const MAX_GZIP_RATIO = 200;

/** Each call reads from the start. A chunk is valid until the next is asked for. */
export type ChunkReader = (file: string) => AsyncIterable<Buffer>;

/** One buffer serves every read: a stream's would each outlive their records' scoring, and pile up. */
export async function* fileChunks(file: string): AsyncGenerator<Buffer> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  const handle = await fs.promises.open(file);
  try {
    for (let read = await handle.read(buffer); read.bytesRead > 0; read = await handle.read(buffer))
      yield buffer.subarray(0, read.bytesRead);
  } finally {
    await handle.close();
  }
}

export async function* gunzipChunks(file: string, chunkSize = CHUNK_BYTES): AsyncGenerator<Buffer> {
  try {
    // An error reaches the reader through the last stream, so the callback has nothing to do.
    yield* pipeline(fs.createReadStream(file), createGunzip({ chunkSize }), () => {});
  } catch (error) {
    throw damaged(file, 'gzip', error);
  }
}

/** The checksum comes last, and unpacking is much faster than parsing: so damage and bombs are found first. */
export async function checkGzip(file: string): Promise<void> {
  const count = expansionCounter(file, fs.statSync(file).size, MAX_GZIP_RATIO);
  for await (const chunk of gunzipChunks(file, MiB)) count(chunk.length);
}
