import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import type { Package } from '../package/read.js';
import { isWithin } from '../tree/files.js';

/** Where a folder really is, or will be once it is made. */
function realLocation(folder: string): string {
  if (fs.existsSync(folder)) return fs.realpathSync(folder);
  return path.join(realLocation(path.dirname(folder)), path.basename(folder));
}

/** Evidence inside a package would make it a damaged one. */
export function assertOutsidePackage(opened: Package, output: string): void {
  if (!isWithin(realLocation(path.resolve(output)), realLocation(opened.folder))) return;
  const message = `${output} is inside the package, which must not change. Give --output another folder.`;
  throw new TrvsError('OUTPUT_INSIDE_PACKAGE', message);
}
