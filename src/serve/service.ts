import { type OutputOptions, openKernelAndStore } from '../kernel/open.js';
import { Adapter } from './adapter.js';
import type { ServerLimits } from './limits.js';
import { Telemetry } from './telemetry.js';

export interface ServiceOptions extends OutputOptions, Partial<ServerLimits> {
  logLevel?: string;
}

/** All of a server but its transports. End it with `adapter.shutDown`. */
export interface Service {
  adapter: Adapter;
  telemetry: Telemetry;
}

/** Proves everything that serving needs: the package, the split, the output folder and the sandbox. */
export async function openService(folder: string, options: ServiceOptions): Promise<Service> {
  const telemetry = new Telemetry(options.logLevel);
  const { kernel, store } = await openKernelAndStore(folder, {
    ...options,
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
