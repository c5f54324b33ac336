// What `add`, `mine` and `import` have in common.

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Harvest } from '../authoring/importing/harvest.js';
import type { AddedTask } from '../authoring/importing/importer.js';
import { TrvsError } from '../core/errors.js';
import { exitOnSignals } from '../core/signals.js';
import { plural, printableLine } from '../core/text.js';
import { REPORT_FORMATS } from '../reports/formats.js';
import { collect, integerBetween, type JsonOption } from './command.js';
import { jobsOption, proofsOption, sandboxOption } from './options.js';
import { printMessage, printResult } from './output.js';
import { remedyLines } from './remedies.js';

function collectVariable(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, name, value = ''] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('Write NAME=VALUE.');
  return { ...earlier, [name]: value };
}

export function testsOption(): Option {
  const meaning = 'changed files to hide as tests (default: all that a patch may not change); repeatable';
  return new Option('--tests <glob>', meaning).argParser(collect);
}

export function interfaceOption(): Option {
  return new Option('--no-interface', 'do not add the new names that the tests use to the objective');
}

/** A glob that the shell expanded would otherwise become the start of the test command. */
function refuseStrayWords(command: Command): void {
  const separator = process.argv.indexOf('--');
  const words: string[] = command.processedArgs.at(-1);
  if (separator === -1 || words.length <= process.argv.length - separator - 1) return;
  throw new TrvsError(
    'USAGE_INVALID',
    `"${words[0]}" belongs to no option. Quote globs, and repeat the option for each.`,
  );
}

const IMAGE = 'the root file system: oci:FOLDER:TAG, or the name of an image in a registry';

export function withTaskOptions(command: Command, image = IMAGE): Command {
  return command
    .option('--image <ref>', image)
    .option('--workdir <path>', "where in the image the project lies (default: the image's own)")
    .option('--activate <text>', "shell text that sets the image's variables")
    .option(
      '--dependencies <folder>',
      'an untracked folder of the repository that the tests need; repeatable',
      collect,
    )
    .option(
      '--toolchain <folder>',
      'a host folder that the tests may read, such as a virtualenv; repeatable',
      collect,
    )
    .option('--env <name=value>', 'a variable for the tests; repeatable', collectVariable)
    .addOption(
      new Option('--report <format>', 'how the command reports (default: as found)').choices(REPORT_FORMATS),
    )
    .option(
      '--timeout <seconds>',
      'time for the tests (default: 10 times what they take)',
      integerBetween(1, 86_400),
    )
    .option('--split <name>', 'a split to join; repeatable', collect)
    .option('--editable <glob>', 'what a patch may change (default: all but tests); repeatable', collect)
    .option('--show-fixed-files', 'quote the files that the fix changes in the prompt')
    .option('--allow-leak', 'accept that a dependency holds a copy of the fix')
    .addOption(proofsOption())
    .addOption(sandboxOption())
    .hook('preAction', refuseStrayWords)
    .hook('preAction', exitOnSignals);
}

export function withHarvestOptions(command: Command, image?: string): Command {
  return withTaskOptions(
    command.option('--limit <n>', 'stop at this many tasks', integerBetween(1, 1_000_000)),
    image,
  ).addOption(jobsOption());
}

export function printHarvest(options: JsonOption, folder: string, result: Harvest, refusals: string[]): void {
  const { added, present, refused } = result;
  for (const { name, warnings } of added)
    for (const warning of warnings) printMessage(`warning: ${name}: ${printableLine(warning)}`);
  printResult(options, result, () => [
    ...added.map((task) => `added ${task.name}: ${testCounts(task)}`),
    ...refusals,
    ...remedyLines(refused),
    `Added ${plural(added.length, 'task')} to ${folder}; ${present.length} there already, ${refused.length} refused.`,
  ]);
}

export function testCounts({ expected, targets }: AddedTask): string {
  return `${plural(expected, 'expected test')}, ${plural(targets.length, 'target')}`;
}
