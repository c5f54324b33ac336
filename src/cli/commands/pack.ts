import type { Command } from 'commander';
import { exitOnSignals } from '../../core/signals.js';
import { plural, printableLine } from '../../core/text.js';
import { defineCommand, integerBetween, type JsonOption } from '../command.js';
import { type ExecutionOptions, jobsOption, sandboxOption } from '../options.js';
import { answerIsNo, printResult } from '../output.js';
import { packageLines } from '../package-lines.js';
import { showProgress } from '../progress.js';

interface Options extends JsonOption, ExecutionOptions {
  proofs?: number;
  skipBroken?: boolean;
}

export function registerPack(program: Command): void {
  defineCommand(
    program,
    'pack <dir> <pkg>',
    'prove every task of an environment, and seal it as a package',
    'trvs pack my-env my-pkg --proofs 3',
  )
    .option('--proofs <n>', 'test runs with each solution (default: 10)', integerBetween(1, 1000))
    .option('--skip-broken', 'leave out the tasks that are refused, and name them')
    .addOption(jobsOption())
    .addOption(sandboxOption())
    .hook('preAction', exitOnSignals)
    .action(async (source: string, target: string, options: Options) => {
      const { pack } = await import('../../environment/pack.js');
      const result = await pack(source, target, { ...options, onProgress: showProgress('proving') }).catch(
        answerIsNo('TASK_REFUSED'),
      );
      const reused = result.proofs_reused > 0 ? `, ${result.proofs_reused} of them proved before` : '';
      printResult(options, result, () => [
        ...packageLines(result),
        ...result.skipped.map(({ name, reason }) => `left out ${name}: ${printableLine(reason)}`),
        `Packed ${plural(result.tasks.length, 'task')} into ${target}${reused}.`,
      ]);
    });
}
