// What every format gives, and the limits that all of them keep.
import { messageOf, TrvsError } from '../core/errors.js';
import { formatSize, MiB } from '../core/sizes.js';

export const MAX_RECORD_CHARACTERS = 64 * MiB;
export const RECORD_TOO_LARGE = `the record is over ${formatSize(MAX_RECORD_CHARACTERS)}`;

/** A compressed file may always hold this much, however small it is. */
const FREE_EXPANSION = 256 * MiB;

/** `line` counts from 1. In Parquet it is the row's number. */
export type FileRecord = { line: number } & ({ value: unknown; key?: string } | { problem: string });

/** Gives a function that counts what a compressed file unpacks to, and refuses a bomb. */
export function expansionCounter(file: string, fileSize: number, ratio: number): (bytes: number) => void {
  const limit = Math.max(FREE_EXPANSION, ratio * fileSize);
  let total = 0;
  return (bytes) => {
    total += bytes;
    if (total <= limit) return;
    const message = `${file} unpacks to over ${formatSize(FREE_EXPANSION)} and over ${ratio} times its size. If that is right, save it as plain JSON Lines.`;
    throw new TrvsError('FILE_TOO_LARGE', message, { file, limit });
  };
}

/** Names the file in a decoder's error. Errors of trvs's own and of the system stay as they are. */
export function damaged(file: string, format: string, error: unknown): unknown {
  if (error instanceof TrvsError || (error as NodeJS.ErrnoException).syscall) return error;
  const message = `${file} cannot be read as ${format} (${messageOf(error)}). Download or write it again.`;
  return new TrvsError('FILE_DAMAGED', message, { file }, { cause: error });
}
