// What earlier releases wrote must open and verify for ever. These files are never regenerated.
import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { verifyEpisodes } from '../../src/evidence/verify.js';
import { openPackage } from '../../src/package/read.js';
import { trvs } from '../support/cli.js';
import { kernelFor, scoreIn } from '../support/kernel.js';

describe.each(fs.readdirSync('test/fixtures'))('what release %s wrote', (release) => {
  const folder = `test/fixtures/${release}`;

  test.each(fs.readdirSync(`${folder}/packages`))(
    'the package %s opens, and its solution earns 1',
    async (name) => {
      const opened = await openPackage(`${folder}/packages/${name}`, { thorough: true });
      const [entry] = opened.bundle.tasks;
      const { receipt } = await scoreIn(
        await kernelFor(opened),
        opened.solution(entry),
        entry.solution_finding,
      );
      expect(receipt).toMatchObject({ task_id: entry.task_id, reward: 1 });
    },
  );

  test('every episode replays, and can be shown', async () => {
    const episodes = await verifyEpisodes([`${folder}/episodes`]);
    expect(episodes.length).toBeGreaterThan(0);
    for (const episode of episodes) {
      expect(episode).toMatchObject({ result: 'closed', executed: true, problems: [] });
      expect((await trvs(['show', episode.path])).code).toBe(0);
    }
  });
});
