import fs from 'node:fs';
import { KiB } from '../../core/sizes.js';
import type { LimitName, SandboxLimits } from '../workspace.js';

export const WATCH_INTERVAL_MS = 100;

function statusOf(file: string): string {
  try {
    return fs.readFileSync(file, 'utf8');
  } catch {
    // The process ended after the listing.
    return '';
  }
}

/** Empty files take no blocks, yet each costs the kernel memory. */
export function scratchUse(scratch: string, limits: SandboxLimits): { files: number; full: boolean } {
  const { bavail, files, ffree } = fs.statfsSync(scratch);
  return { files: files - ffree, full: bavail === 0 || (files - ffree) * KiB > limits.disk };
}

/** Adds up a sandbox's processes, which per-process limits cannot do. `init` is its first process. */
export function limitReached(init: number, scratch: string, limits: SandboxLimits): LimitName | null {
  const processes = `/proc/${init}/root/proc`;
  const total = { threads: 0, memory: 0 };
  try {
    for (const pid of fs.readdirSync(processes).filter((name) => /^\d+$/.test(name))) {
      const status = statusOf(`${processes}/${pid}/status`);
      for (const [, field, amount] of status.matchAll(/^(Threads|RssAnon|RssShmem|VmSwap):\s+(\d+)/gm)) {
        if (field === 'Threads') total.threads += Number(amount);
        else total.memory += Number(amount) * KiB;
      }
    }
    if (total.threads > limits.processes) return 'processes';
    if (total.memory > limits.memory) return 'memory';
    return scratchUse(scratch, limits).full ? 'disk' : null;
  } catch {
    // The sandbox has just ended.
    return null;
  }
}
