import os from 'node:os';
import type { Profile } from '../execution/queue/profile.js';
import { QueueServer } from '../execution/queue/server.js';
import { QueueWorker } from '../execution/queue/worker.js';
import { type KernelOptions, openKernel } from '../kernel/open.js';
import { localTask, workerProfile } from '../kernel/queue.js';

export interface WorkerSettings extends Pick<KernelOptions, 'jobs' | 'sandbox' | 'onAdmission'> {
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

/** Admits a package as a server would, then runs its tests for the fronts on a queue. */
export async function runWorker(folder: string, settings: WorkerSettings): Promise<WorkerReport> {
  const { jobs = os.availableParallelism(), sandbox, onAdmission, onNotice } = settings;
  // First, since admission may take hours and a wrong URL should not.
  const server = await QueueServer.open(settings.queue);
  const kernel = await openKernel(folder, { jobs, sandbox, onAdmission }).catch((error: unknown) => {
    server.close();
    throw error;
  });
  try {
    const profile = workerProfile(kernel);
    const { executor } = kernel.parts;
    const worker = await QueueWorker.open(server, {
      profile,
      executor,
      jobs,
      task: (id) => localTask(kernel, id),
      onNotice,
    });
    await worker.work(settings.onReady({ queue: server.label, jobs }));
    return { queue: server.label, profile, ...worker.counts };
  } finally {
    server.close();
    await kernel.shutDown();
  }
}
