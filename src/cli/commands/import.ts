import type { Command } from 'commander';
import { describeRefusal } from '../../authoring/refusal.js';
import type { SweBenchOptions } from '../../authoring/sources/swe-bench.js';
import { printableLine } from '../../core/text.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printHarvest, withHarvestOptions } from '../importing.js';
import { showProgress } from '../progress.js';

const EXAMPLE = 'trvs import swe-bench my-env rows.jsonl --repos clones -- .venv/bin/pytest {tests}';

export function registerImport(program: Command): void {
  const group = program
    .command('import')
    .description('turn the rows of a dataset into tasks')
    .addHelpText('after', `\nExample:\n  ${EXAMPLE}`);
  const command = defineCommand(
    group,
    'swe-bench <dir> <rows> <command...>',
    'turn SWE-bench instances, as JSON, JSON Lines or Parquet, into tasks',
    EXAMPLE,
  )
    .usage('<dir> <rows> --repos <folder> [options] -- <command...>')
    .requiredOption(
      '--repos <folder>',
      'holds a clone of each repository, as owner/name, owner__name or name',
    );
  withHarvestOptions(command).action(
    async (folder: string, rows: string, words: string[], options: SweBenchOptions & JsonOption) => {
      const { importSweBench } = await import('../../authoring/sources/swe-bench.js');
      const result = await importSweBench(folder, rows, {
        ...options,
        command: words,
        onProgress: showProgress('rows'),
      });
      const lines = result.refused.map((row) =>
        printableLine(`refused ${row.name && `${row.name}, `}line ${row.line}: ${describeRefusal(row)}`),
      );
      printHarvest(options, folder, result, lines);
      if (result.refused.length > 0) process.exitCode = 1;
    },
  );
}
