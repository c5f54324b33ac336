import type { Command } from 'commander';
import { plural, printableLine } from '../../core/text.js';
import type { ScoreOptions, ScoreResult } from '../../eval/score.js';
import { defineCommand, type JsonOption } from '../command.js';
import { jobsOption, sandboxOption } from '../options.js';
import { printMessage } from '../output.js';
import { addQueueOptions } from '../queue-options.js';
import { addRunOptions, reportRun } from './evaluation/run-report.js';

function scoreLines({ rejected, outside_split, swebench_reports = [] }: ScoreResult): string[] {
  return [
    rejected > 0 && `Could not score ${plural(rejected, 'record')}: see the lines named above.`,
    outside_split > 0 && `Left out ${plural(outside_split, 'prediction')} for tasks outside the split.`,
    ...swebench_reports.map((file) => printableLine(`SWE-bench report: ${file}`)),
  ].filter((line) => line !== false);
}

export function registerScore(program: Command): void {
  const command = defineCommand(
    program,
    'score <package> <predictions>',
    'score a file of SWE-bench predictions; "gold" scores the solutions',
    'trvs score pkg predictions.jsonl --output run',
  );
  addQueueOptions(addRunOptions(command))
    .option('--swebench-report', "also write SWE-bench's summary file for each model into the output folder")
    .addOption(jobsOption())
    .addOption(sandboxOption())
    .action(async (folder: string, predictions: string, options: JsonOption & ScoreOptions) => {
      const { scorePredictions } = await import('../../eval/score.js');
      const onProblem: ScoreOptions['onProblem'] = ({ line, code, message }) =>
        printMessage(printableLine(`trvs: ${code}: ${predictions}, line ${line}: ${message}.`));
      const { rejected } = await reportRun(
        'scoring',
        options,
        (hooks) =>
          scorePredictions(folder, predictions, {
            ...options,
            ...hooks,
            onProblem,
            onQueueNotice: printMessage,
          }),
        scoreLines,
      );
      if (rejected > 0) process.exitCode = 1;
    });
}
