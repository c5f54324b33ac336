import { expect, test } from 'vitest';
import { FIX, packToy, submission, WRONG } from '../support/environment.js';
import { startServer } from '../support/server.js';

test('the built command scores submissions and stops on SIGTERM', async () => {
  const server = await startServer(await packToy());
  const rewards = [];
  for (const patch of [FIX, WRONG, null])
    rewards.push((await server.submit('toy', submission(patch))).reward);
  expect(await server.stop()).toBe(0);
  expect(rewards).toEqual([1, 0, 0]);
});
