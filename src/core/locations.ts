import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const XDG_DEFAULTS = { CACHE: '.cache', CONFIG: '.config', STATE: '.local/state' };

/** trvs's own folder among the user's caches, settings or state. It may not exist yet. */
export function userFolder(kind: keyof typeof XDG_DEFAULTS): string {
  return path.resolve(process.env[`XDG_${kind}_HOME`] || path.join(os.homedir(), XDG_DEFAULTS[kind]), 'trvs');
}

/** A file that ships with trvs, found alike from the source and from the bundle. */
export function shippedPath(...segments: string[]): string {
  let folder = path.dirname(fileURLToPath(import.meta.url));
  while (!fs.existsSync(path.join(folder, 'package.json')) && folder !== path.dirname(folder)) {
    folder = path.dirname(folder);
  }
  return path.join(folder, ...segments);
}

export function trvsVersion(): string {
  return JSON.parse(fs.readFileSync(shippedPath('package.json'), 'utf8')).version;
}
