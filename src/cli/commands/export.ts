import { type Command, InvalidArgumentError } from 'commander';
import { plural, printableLine } from '../../core/text.js';
import { CAUSES } from '../../eval/causes.js';
import type { ExportOptions } from '../../eval/export-chats.js';
import { collect, defineCommand, integerBetween, type JsonOption, numberBetween } from '../command.js';
import { answerIsNo, printResult } from '../output.js';

function collectCause(text: string, earlier?: string[]): string[] {
  if (CAUSES.some((cause) => cause === text)) return collect(text, earlier);
  throw new InvalidArgumentError(`Give one of: ${CAUSES.join(', ')}.`);
}

export function registerExport(program: Command): void {
  defineCommand(
    program,
    'export <folder...>',
    "write episodes' conversations as chat JSON Lines, for fine-tuning",
    'trvs export run --max-per-task 2 --output chats.jsonl',
  )
    .requiredOption('--output <file>', 'the file to write')
    .option(
      '--min-reward <r>',
      'take episodes with at least this reward (default: the resolved ones)',
      numberBetween(0, 1_000_000),
    )
    .option('--cause <name>', 'take episodes with this cause (repeatable)', collectCause)
    .option('--task <name>', 'take episodes of this task (repeatable)', collect)
    .option('--max-per-task <n>', 'take no more of one task', integerBetween(1, 1_000_000))
    .option('--parsed-arguments', "write a tool call's arguments as an object, for chat templates")
    .option('--ids', "add each episode's id, task and reward")
    .action(async (folders: string[], options: JsonOption & ExportOptions) => {
      const { exportChats } = await import('../../eval/export-chats.js');
      const result = await exportChats(folders, options).catch(answerIsNo('EXPORT_EMPTY'));
      printResult(options, result, () => [
        printableLine(`Wrote ${plural(result.written, 'conversation')} to ${options.output}.`),
        `The filter left out ${plural(result.filtered_out, 'episode')}, and ${result.without_conversation} had no conversation.`,
      ]);
    });
}
