import { userFolder } from '../../core/locations.js';
import { diskUse } from '../folder.js';
import { CacheFolders, cacheLimit, discardFolder } from './folders.js';

export interface CacheUse {
  folder: string;
  layers: number;
  /** All that the cache takes on the disk, proofs included. */
  bytes: number;
  limit: number;
}

export function cacheUse(): CacheUse {
  const folder = userFolder('CACHE');
  return { folder, layers: new CacheFolders().entries().length, bytes: diskUse(folder), limit: cacheLimit() };
}

/** Safe beside a running server, which unpacks again and repeats any run that lost its layers. */
export function clearCache(): void {
  discardFolder(userFolder('CACHE'));
}
