import type { ProvedTest } from '../task/data.js';

/** What is wrong with each of a task's commands against which nothing would notice tampering. */
export function unwatchedCommands(tests: ProvedTest[]): string[] {
  return tests
    .filter(({ guard, decoys }) => !guard?.canaries.length && decoys.length === 0)
    .map(
      ({ run }) =>
        `\`${run.join(' ')}\` has neither a guard nor a decoy, so a patch that tampers with its runner or its report can earn reward.`,
    );
}
