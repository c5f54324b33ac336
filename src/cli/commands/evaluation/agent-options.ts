import { type Command, InvalidArgumentError } from 'commander';
import { printableLine } from '../../../core/text.js';
import type { LocalOptions } from '../../../eval/local.js';
import { collect } from '../../command.js';
import { printMessage } from '../../output.js';
import { startUpReporters } from '../../start-up.js';

const MAX_SECONDS = 7 * 86_400;

function seconds(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= MAX_SECONDS) return value;
  throw new InvalidArgumentError(`Give a number of seconds, up to ${MAX_SECONDS}.`);
}

export function addAgentOptions(command: Command): Command {
  return command
    .option('--agent-timeout <seconds>', 'stop the agent after this long (default: 3600)', seconds)
    .option('--agent-network', "give the agent this host's network")
    .option('--agent-env <name>', 'pass on a secret variable, or set NAME=VALUE (repeatable)', collect)
    .option('--agent-mount <path>', 'let the agent read a host file or folder (repeatable)', collect);
}

export function agentReporters(): Pick<LocalOptions, 'onAdmission' | 'onWithheld'> {
  return {
    ...startUpReporters(),
    onWithheld: (file) =>
      printMessage(
        `The agent cannot see ${printableLine(file)}: its folder holds hidden tests or solutions.`,
      ),
  };
}
