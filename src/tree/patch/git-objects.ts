import { createHash } from 'node:crypto';
import type { FileMode } from '../files.js';

export const GIT_MODES: Record<FileMode, string> = {
  file: '100644',
  executable: '100755',
  symlink: '120000',
};

/** Git's name for a file's bytes, as an `index` line gives it; zeros for no file. */
export function blobId(bytes: Buffer | undefined, algorithm: 'sha1' | 'sha256' = 'sha1'): string {
  if (!bytes) return '0'.repeat(40);
  return createHash(algorithm).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
}

/** Whether an id from an `index` line, which may be shortened, names these bytes. */
export function isBlob(id: string | undefined, bytes: Buffer): boolean {
  if (id === undefined) return false;
  return blobId(bytes).startsWith(id) || blobId(bytes, 'sha256').startsWith(id);
}
