import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import { BUNDLE_FILE, INVENTORY_FILE } from './format.js';

/** Where a folder really is, or will be once it is made. */
export function realLocation(folder: string): string {
  if (fs.existsSync(folder)) return fs.realpathSync(folder);
  return path.join(realLocation(path.dirname(path.resolve(folder))), path.basename(folder));
}

function packageAround(folder: string): string | undefined {
  if ([BUNDLE_FILE, INVENTORY_FILE].every((name) => fs.existsSync(path.join(folder, name)))) return folder;
  return folder === path.dirname(folder) ? undefined : packageAround(path.dirname(folder));
}

/** Anything that is written inside a package makes it a damaged one. */
export function assertOutsidePackages(folder: string): void {
  const holder = packageAround(realLocation(folder));
  if (!holder) return;
  const message = `${folder} is inside the package ${holder}, which must not change. Name another folder.`;
  throw new TrvsError('OUTPUT_INSIDE_PACKAGE', message);
}
