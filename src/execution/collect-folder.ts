// Brings back files that a command wrote. Nothing may be running there, or a symlink could be swapped in.
import { entriesOf } from '../tree/folder.js';

const MAX_FILES = 1000;

/** A folder's files by path, those nearest the top first. What is no regular file, or is past a limit, is null. */
export function collectFolder(
  top: string,
  maxBytes: number,
  collectFile: (file: string, maxBytes: number) => Buffer | null,
  except?: string,
): Map<string, Buffer | null> {
  const files = new Map<string, Buffer | null>();
  const prefixes = [''];
  let bytesLeft = maxBytes;
  for (const prefix of prefixes) {
    for (const entry of entriesOf(`${top}/${prefix}`).sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = prefix + entry.name;
      if (entry.isDirectory()) prefixes.push(`${path}/`);
      if (entry.isDirectory() || path === except) continue;
      const bytes = files.size < MAX_FILES ? collectFile(`${top}/${path}`, bytesLeft) : null;
      bytesLeft -= bytes?.length ?? 0;
      files.set(path, bytes);
    }
  }
  return files;
}
