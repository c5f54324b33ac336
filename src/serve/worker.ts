import os from 'node:os';
import type { Profile } from '../execution/queue/profile.js';
import { QueueServer } from '../execution/queue/server.js';
import { QueueWorker, type WorkerOptions } from '../execution/queue/worker.js';
import type { Kernel } from '../kernel/kernel.js';
import { type KernelOptions, openKernel, openPackageForScoring } from '../kernel/open.js';
import { carryOut, workerProfile } from '../kernel/queue.js';

export interface WorkerSettings
  extends Pick<KernelOptions, 'jobs' | 'sandbox' | 'onAdmission' | 'onMigration' | 'onLeftOut'> {
  queue: string;
  /** Called once jobs can be taken. The worker drains when the promise that it returns resolves. */
  onReady(ready: { queue: string; jobs: number }): Promise<unknown>;
  onNotice(message: string): void;
}

export interface WorkerReport {
  queue: string;
  profile: Profile;
  completed: number;
  faults: number;
}

function workerParts(kernel: Kernel): Pick<WorkerOptions, 'executor' | 'carryOut'> {
  return { executor: kernel, carryOut: (order) => carryOut(kernel, order) };
}

/** Admits a package as a server would, then runs its tests for the fronts on a queue. */
export async function runWorker(folder: string, settings: WorkerSettings): Promise<WorkerReport> {
  const {
    jobs = os.availableParallelism(),
    sandbox,
    onAdmission,
    onMigration,
    onLeftOut,
    onNotice,
  } = settings;
  // First, since admission may take hours and a wrong URL should not.
  const server = await QueueServer.open(settings.queue);
  let kernel: Kernel | undefined;
  try {
    const options = { jobs, sandbox, onAdmission, onMigration, onLeftOut };
    const opened = await openPackageForScoring(folder, options);
    kernel = await openKernel(opened, options);
    const profile = workerProfile(opened, kernel.sandboxKind);
    const worker = await QueueWorker.open(server, { ...workerParts(kernel), profile, jobs, onNotice });
    await worker.work(settings.onReady({ queue: server.label, jobs }));
    return { queue: server.label, profile, ...worker.counts };
  } finally {
    server.close();
    await kernel?.shutDown();
  }
}
