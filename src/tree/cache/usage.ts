import { userFolder } from '../../core/locations.js';
import { cacheLimit, discardFolder, LayerCache } from './tree-cache.js';

export interface CacheUse {
  folder: string;
  layers: number;
  bytes: number;
  limit: number;
}

export function cacheUse(): CacheUse {
  const entries = new LayerCache().entries();
  const bytes = entries.reduce((sum, entry) => sum + entry.bytes, 0);
  return { folder: userFolder('CACHE'), layers: entries.length, bytes, limit: cacheLimit() };
}

/** Safe beside a running server, which unpacks again and repeats any run that lost its layers. */
export function clearCache(): void {
  discardFolder(userFolder('CACHE'));
}
