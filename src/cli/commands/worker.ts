import type { Command } from 'commander';
import { stopSignal } from '../../core/signals.js';
import { plural } from '../../core/text.js';
import { defineCommand, type JsonOption } from '../command.js';
import { type ExecutionOptions, jobsOption, sandboxOption } from '../options.js';
import { printMessage, printResult } from '../output.js';
import { startUpReporters } from '../start-up.js';

interface Options extends JsonOption, ExecutionOptions {
  queue: string;
}

export function registerWorker(program: Command): void {
  defineCommand(
    program,
    'worker <pkg>',
    'run tests for the serve and score commands on a queue',
    'trvs worker my-pkg --queue redis://queue.internal:6379 --jobs 16',
  )
    .requiredOption('--queue <url>', 'the Redis or Valkey server; TRVS_QUEUE_PASSWORD may hold its password')
    .addOption(jobsOption())
    .addOption(sandboxOption())
    .action(async (folder: string, options: Options) => {
      const { runWorker } = await import('../../serve/worker.js');
      const report = await runWorker(folder, {
        ...options,
        ...startUpReporters(),
        onNotice: printMessage,
        onReady: async ({ queue, jobs }) => {
          const stopped = stopSignal();
          printMessage(`Taking up to ${plural(jobs, 'job')} at a time from ${queue}.`);
          await stopped;
          printMessage('Finishing the jobs under way. Signal again to leave them to other workers.');
        },
      });
      printResult(options, report, () => [
        `Stopped after ${plural(report.completed, 'job')} and ${plural(report.faults, 'fault')}.`,
      ]);
    });
}
