import { expect, test } from 'vitest';
import { EvidenceStore } from '../../src/evidence/store.js';
import { verifyEpisodes } from '../../src/evidence/verify.js';
import { openKernel } from '../../src/kernel/open.js';
import { FIX, packToy, submission, WRONG } from '../support/environment.js';
import { scratch } from '../support/files.js';

test('a scored episode is published and replays', async () => {
  const kernel = await openKernel(await packToy());
  const store = await EvidenceStore.open(scratch());
  const rewards = [];
  for (const patch of [FIX, WRONG, null]) {
    const { run } = kernel.readCall('submit_candidate', submission(patch));
    const episode = await kernel.finalize(kernel.start('toy').sessionId, run);
    await store.publish(episode);
    rewards.push(episode.receipt.reward);
  }
  await kernel.shutDown();
  expect(rewards).toEqual([1, 0, 0]);
  expect((await verifyEpisodes([store.folder])).map(({ result }) => result)).toEqual([
    'closed',
    'closed',
    'closed',
  ]);
});
