import fs from 'node:fs';
import { sha256 } from '../../core/ids.js';
import { packageFoldersOf } from '../../ecosystems/python/installs.js';
import { entriesOf } from '../../tree/folder.js';
import { isInstallation, isSystem, type Toolchain } from './resolve.js';

const MAX_NAMES = 20_000;

function namesAndSizesUnder(root: string): string[] {
  const lines: string[] = [];
  const folders = [root];
  for (const folder of folders) {
    if (lines.length > MAX_NAMES) break;
    for (const entry of entriesOf(folder).filter(({ name }) => name !== '__pycache__')) {
      const file = `${folder}/${entry.name}`;
      if (entry.isDirectory()) folders.push(file);
      else lines.push(`${file} ${fs.lstatSync(file, { throwIfNoEntry: false })?.size}`);
    }
  }
  return lines;
}

const digests = new WeakMap<Toolchain, string>();

/**
 * A digest of what else the tests could call: every program on their PATH, Python's packages, and the files of the
 * other toolchain folders. It changes too often to enter an id, and only says when a proof has to be run again.
 */
export function surroundingsOf(toolchain: Toolchain): string {
  let digest = digests.get(toolchain);
  if (!digest) {
    const { searchPath, hints } = toolchain;
    const listed = [...searchPath, ...hints.flatMap(packageFoldersOf)];
    const names = listed.flatMap((folder) =>
      entriesOf(folder)
        .map(({ name }) => name)
        .filter((name) => name !== '__pycache__'),
    );
    const others = hints
      .filter((hint) => !isSystem(hint) && !isInstallation(hint))
      .flatMap(namesAndSizesUnder);
    digest = sha256([...names, ...others].sort().join('\n')).slice(0, 16);
    digests.set(toolchain, digest);
  }
  return digest;
}
