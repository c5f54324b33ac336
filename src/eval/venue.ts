import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import type { Episode } from '../evidence/episode.js';
import { EvidenceStore } from '../evidence/store.js';
import type { Kernel } from '../kernel/kernel.js';
import { type KernelOptions, openKernel } from '../kernel/open.js';
import type { Package } from '../package/read.js';
import type { RunResult } from '../scoring/candidate.js';
import { isWithin } from '../tree/files.js';

export interface VenueOptions extends KernelOptions {
  /** The folder for the evidence. */
  output: string;
}

/** Where episodes take place: one kernel, and the folder that its evidence goes to. */
export interface Venue {
  kernel: Kernel;
  store: EvidenceStore;
}

/** Evidence inside a package would make it a damaged one. */
export function assertOutsidePackage(opened: Package, output: string): void {
  if (!isWithin(path.resolve(output), opened.folder)) return;
  const message = `${output} is inside the package, which must not change. Give --output another folder.`;
  throw new TrvsError('OUTPUT_INSIDE_PACKAGE', message);
}

export async function withVenue<T>(
  opened: Package,
  options: VenueOptions,
  work: (venue: Venue) => Promise<T>,
): Promise<T> {
  assertOutsidePackage(opened, options.output);
  // The output folder has to exist before a sandbox starts, or it could not be masked.
  const store = await EvidenceStore.open(options.output);
  const kernel = await openKernel(opened, {
    ...options,
    secrets: [store.folder, ...(options.secrets ?? [])],
  });
  try {
    return await work({ kernel, store });
  } finally {
    await kernel.shutDown();
  }
}

/** One session, from its start to its published evidence. A session that cannot be scored asks for no candidate. */
export async function playEpisode(
  { kernel, store }: Venue,
  taskId: string,
  candidate: () => RunResult | Promise<RunResult>,
): Promise<{ episode: Episode; folder: string }> {
  const { sessionId, runnable } = kernel.start(taskId);
  try {
    const episode = await kernel.finalize(sessionId, runnable ? await candidate() : null);
    return { episode, folder: (await store.publish(episode)).folder };
  } finally {
    kernel.close(sessionId);
  }
}
