import type { PublishedEpisode } from '../kernel/kernel.js';
import type { KernelAndStore } from '../kernel/open.js';
import type { RunResult } from '../scoring/candidate.js';

/** One session, from its start to its published evidence. A session that cannot be scored asks for no candidate. */
export async function playEpisode(
  { kernel, store }: KernelAndStore,
  taskId: string,
  candidate: (sessionId: string) => RunResult | Promise<RunResult>,
): Promise<PublishedEpisode> {
  const { sessionId, runnable } = kernel.start(taskId);
  try {
    return await kernel.finalizeAndPublish(sessionId, runnable ? await candidate(sessionId) : null, store);
  } finally {
    kernel.close(sessionId);
  }
}
