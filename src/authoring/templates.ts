import fs from 'node:fs';
import path from 'node:path';
import { withStaging } from '../core/atomic.js';
import { TrvsError } from '../core/errors.js';
import { shippedPath } from '../core/locations.js';
import { listFolder } from '../tree/folder.js';

/** Copies a template into a new or empty folder, and lists the files made. */
export async function initEnvironment(folder: string, template: string): Promise<string[]> {
  const exists = fs.existsSync(folder);
  if (
    exists &&
    (!fs.statSync(folder).isDirectory() || fs.readdirSync(folder).some((name) => name !== '.git'))
  ) {
    throw new TrvsError('SOURCE_EXISTS', `${folder} is not empty. Name a new folder.`, { folder });
  }
  const from = shippedPath('templates', template);
  // An existing folder is filled and not replaced, since a shell may be standing in it.
  await withStaging(exists ? path.join(folder, 'template') : path.resolve(folder), async (staged) => {
    fs.cpSync(from, staged, { recursive: true });
    if (!exists) return fs.renameSync(staged, folder);
    for (const name of fs.readdirSync(staged))
      fs.renameSync(path.join(staged, name), path.join(folder, name));
  });
  return listFolder(from);
}
