import { type Command, Option } from 'commander';
import { TrvsError } from '../core/errors.js';
import { integerBetween } from './command.js';

export interface QueueOptions {
  queue?: string;
  queueWait?: number;
  provedToolchain?: boolean;
}

/** The options of a command that can hand its test runs to workers. */
export function addQueueOptions(command: Command): Command {
  return command
    .option('--queue <url>', 'run the tests on trvs workers, through this Redis or Valkey server')
    .addOption(
      new Option('--queue-wait <seconds>', 'how long to do without any worker (default: 30)').argParser(
        integerBetween(3, 86_400),
      ),
    )
    .option('--proved-toolchain', "ask for workers with the package's toolchain, not this host's")
    .hook('preAction', () => {
      const { queue, queueWait, provedToolchain } = command.opts<QueueOptions>();
      if (queue === undefined && (queueWait !== undefined || provedToolchain))
        throw new TrvsError('USAGE_INVALID', '--queue-wait and --proved-toolchain need --queue URL.');
    });
}
