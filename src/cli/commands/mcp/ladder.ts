import type { Command } from 'commander';
import { printableLine } from '../../../core/text.js';
import { defineCommand, type JsonOption } from '../../command.js';
import { printResult } from '../../output.js';

export function registerLadder(mcp: Command): void {
  defineCommand(mcp, 'ladder', 'say what has been witnessed, from saved receipts', 'trvs mcp ladder').action(
    async (options: JsonOption) => {
      const tiers = (await import('../../../mcp/ladder.js')).readLadder();
      printResult(options, { tiers }, () =>
        tiers.map(({ tier, name, status, evidence, command }) => {
          const advice = command ? `; earn it with: ${command}` : '';
          return printableLine(`tier ${tier}  ${name.padEnd(16)}  ${status.padEnd(9)}  ${evidence}${advice}`);
        }),
      );
    },
  );
}
