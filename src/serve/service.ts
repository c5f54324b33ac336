import { assertOutsidePackage } from '../eval/venue.js';
import { EvidenceStore } from '../evidence/store.js';
import { type KernelOptions, openKernel } from '../kernel/open.js';
import { openPackage } from '../package/read.js';
import { Adapter } from './adapter.js';
import type { ServerLimits } from './limits.js';
import { Telemetry } from './telemetry.js';

export interface ServiceOptions extends Omit<KernelOptions, 'secrets'>, Partial<ServerLimits> {
  output: string;
  logLevel?: string;
}

/** All of a server but its transports. End it with `adapter.shutDown`. */
export interface Service {
  adapter: Adapter;
  telemetry: Telemetry;
}

/** Proves everything that serving needs: the package, the split, the output folder and the sandbox. */
export async function openService(folder: string, options: ServiceOptions): Promise<Service> {
  const opened = await openPackage(folder);
  opened.split(options.split ?? 'all');
  assertOutsidePackage(opened, options.output);
  const store = await EvidenceStore.open(options.output);
  const telemetry = new Telemetry(options.logLevel);
  const kernel = await openKernel(opened, {
    ...options,
    secrets: [store.folder],
    onQueueNotice: (message) => telemetry.log.warn(message),
  });
  await kernel.warmUp().catch(async (error: unknown) => {
    await kernel.shutDown();
    throw error;
  });
  const adapter = new Adapter(kernel, store, telemetry, options);
  telemetry.watch(adapter);
  return { adapter, telemetry };
}
