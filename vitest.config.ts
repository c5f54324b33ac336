import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

const SHORT_BUT_SLOW = /\/(?:maven|gradle|unguarded)\.test\.ts$/;

/** In a fresh clone the longest text goes first, which would leave these to run alone at the end. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number => (SHORT_BUT_SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    testTimeout: 120_000,
    hookTimeout: 180_000,
    // Most tests wait on child processes, so more workers than cores still pays.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirst },
  },
});
