import type { Command } from 'commander';
import { formatSize } from '../../core/sizes.js';
import { plural } from '../../core/text.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printResult } from '../output.js';

export function registerCache(program: Command): void {
  defineCommand(
    program,
    'cache',
    'show or clear the cache of unpacked layers and proofs',
    'trvs cache --clear',
  )
    .option('--clear', 'remove all of it; packages and episodes do not need it')
    .action(async (options: JsonOption & { clear?: boolean }) => {
      const { cacheUse, clearCache } = await import('../../tree/cache/usage.js');
      const use = cacheUse();
      if (options.clear) clearCache();
      const held = `${plural(use.layers, 'layer')}, ${formatSize(use.bytes)}`;
      printResult(options, { ...use, cleared: options.clear ?? false }, () => [
        options.clear
          ? `Cleared ${use.folder}: ${held}.`
          : `${use.folder}: ${held} of ${formatSize(use.limit)} (TRVS_CACHE_MAX).`,
      ]);
    });
}
