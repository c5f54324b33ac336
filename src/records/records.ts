// Files of rows and of predictions. The content decides the format, since people save each under any extension.
import fs from 'node:fs';
import { MiB } from '../core/sizes.js';
import { decodeText } from '../core/text.js';
import { checkGzip, fileChunks, gunzipChunks } from './chunks.js';
import { readJsonRecords } from './json.js';
import type { FileRecord } from './record.js';

export type { FileRecord };

const GZIP_MAGIC = '\x1f\x8b';
const PARQUET_MAGIC = 'PAR1';

function firstBytes(file: string, count: number): Buffer {
  const [descriptor, buffer] = [fs.openSync(file, 'r'), Buffer.allocUnsafe(count)];
  try {
    return buffer.subarray(0, fs.readSync(descriptor, buffer));
  } finally {
    fs.closeSync(descriptor);
  }
}

export function headOf(file: string): string {
  return decodeText(firstBytes(file, MiB));
}

/** Streams the records of a JSON, gzipped JSON or Parquet file. `isTask` tells the keys of an object of records. */
export async function* readRecords(
  file: string,
  isTask: (name: string) => boolean = () => false,
): AsyncGenerator<FileRecord> {
  const magic = firstBytes(file, PARQUET_MAGIC.length).toString('latin1');
  if (magic === PARQUET_MAGIC) {
    const { readParquetRecords } = await import('./parquet.js');
    yield* readParquetRecords(file);
  } else if (magic.startsWith(GZIP_MAGIC)) {
    await checkGzip(file);
    yield* readJsonRecords(file, gunzipChunks, isTask);
  } else {
    yield* readJsonRecords(file, fileChunks, isTask);
  }
}
