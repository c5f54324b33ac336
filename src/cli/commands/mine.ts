import type { Command } from 'commander';
import type { Refusal } from '../../authoring/importing/harvest.js';
import type { MineOptions } from '../../authoring/sources/history.js';
import { printableLine } from '../../core/text.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printHarvest, testsOption, withHarvestOptions } from '../importing.js';
import { printMessage } from '../output.js';
import { showProgress } from '../progress.js';

/** A history has thousands of commits that are no task, for a handful of reasons. */
function reasonLines(refused: Refusal[]): string[] {
  const groups = new Map<string, { count: number; example: string }>();
  for (const { name, reason } of refused) {
    const gist = reason.split(/[.:](?: |$)/, 1)[0]?.replace(/\d+ of/, 'some of') ?? '';
    groups.set(gist, {
      count: (groups.get(gist)?.count ?? 0) + 1,
      example: groups.get(gist)?.example ?? name,
    });
  }
  return [...groups]
    .sort(([, a], [, b]) => b.count - a.count)
    .map(([gist, { count, example }]) => `refused ${count}: ${printableLine(gist)} (such as ${example})`);
}

export function registerMine(program: Command): void {
  const command = defineCommand(
    program,
    'mine <dir> <command...>',
    "walk a repository's history, and keep each commit that proves to be a task",
    'trvs mine my-env --repo ../sqlparse --since 0.5.0 --limit 20 -- .venv/bin/pytest',
  )
    .usage('<dir> --repo <path> [options] -- <command...>')
    .requiredOption('--repo <path>', 'a git clone, or the folder of one package in it')
    .option('--since <rev>', 'try only the commits after this one')
    .addOption(testsOption());
  withHarvestOptions(command).action(
    async (folder: string, words: string[], options: MineOptions & JsonOption) => {
      const { mine } = await import('../../authoring/sources/history.js');
      const result = await mine(folder, { ...options, command: words, onProgress: showProgress('commits') });
      printHarvest(options, folder, result, reasonLines(result.refused));
      if (result.added.length + result.present.length > 0) return;
      printMessage('No commit proved to be a task. trvs add shows the test output for any one of them.');
      process.exitCode = 1;
    },
  );
}
