import { type Command, InvalidArgumentError } from 'commander';
import { printableLine } from '../../../core/text.js';
import type { LocalOptions } from '../../../eval/local.js';
import { parseJsonObject, textFile } from '../../../tree/files.js';
import { collect, integerBetween, numberBetween } from '../../command.js';
import { sandboxOption } from '../../options.js';
import { printMessage } from '../../output.js';
import { startUpReporters } from '../../start-up.js';

const MAX_SECONDS = 7 * 86_400;
const count = integerBetween(1, Number.MAX_SAFE_INTEGER);

function seconds(text: string): number {
  const value = Number(text);
  if (value > 0 && value <= MAX_SECONDS) return value;
  throw new InvalidArgumentError(`Give a number of seconds, up to ${MAX_SECONDS}.`);
}

function jsonObject(text: string): Record<string, unknown> {
  const value = parseJsonObject(textFile(text));
  if (value && !Array.isArray(value)) return value;
  throw new InvalidArgumentError('Give a JSON object, such as {"top_k": 20}.');
}

function addModelOptions(command: Command): Command {
  return command
    .optionsGroup('The built-in agent:')
    .option('--model <name>', 'the model to run, at an OpenAI-compatible endpoint')
    .option('--base-url <url>', 'the endpoint (default: OPENAI_BASE_URL); its key is OPENAI_API_KEY')
    .option('--no-tools', 'ask for one diff, for a model that cannot call tools')
    .option(
      '--source-budget <n>',
      'characters of source in that prompt (default: 40000)',
      integerBetween(0, 10_000_000),
    )
    .option('--temperature <t>', "for sampling (default: the server's)", numberBetween(0, 100))
    .option('--top-p <p>', "for sampling (default: the server's)", numberBetween(0, 1))
    .option('--seed <n>', 'for sampling; each sample adds its number', integerBetween(0, 2 ** 31))
    .option('--max-tokens <n>', "the longest reply (default: the server's)", count)
    .option('--extra-body <json>', 'more fields for each request', jsonObject)
    .option(
      '--max-steps <n>',
      "turns and tool calls in an episode (default: the task's, or 200)",
      integerBetween(1, 10_000),
    )
    .option('--token-budget <n>', 'end an episode once it has read and written so many tokens', count)
    .option(
      '--retry-for <seconds>',
      'how long a failing request is made again (default: 90)',
      numberBetween(0, MAX_SECONDS),
    );
}

export function addAgentOptions(command: Command): Command {
  command
    .option('--agent-timeout <seconds>', 'stop the agent after this long (default: 3600)', seconds)
    .addOption(sandboxOption());
  return addModelOptions(command)
    .optionsGroup('An agent of your own:')
    .option('--agent-endpoint <host:port>', 'let the agent reach this address (repeatable)', collect)
    .option('--agent-network', "give the agent all of this host's network")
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
