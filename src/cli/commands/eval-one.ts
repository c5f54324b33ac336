import type { Command } from 'commander';
import { printableLine } from '../../core/text.js';
import type { LocalEpisode, LocalOptions } from '../../eval/local.js';
import { defineCommand, type JsonOption } from '../command.js';
import { sandboxOption } from '../options.js';
import { printResult } from '../output.js';
import { addAgentOptions, agentReporters } from './evaluation/agent-options.js';

const LOG_LINES_SHOWN = 15;

function agentLine({ agent }: LocalEpisode): string {
  if (!agent) return 'The agent was not run.';
  if (agent.termination === 'exited') return `The agent exited with ${agent.exit_code}.`;
  if (agent.termination === 'host_fault') return 'The host could not run the agent.';
  const why = agent.termination === 'timed_out' ? 'ran out of time' : 'reached a limit';
  return `The agent ${why}, and its workspace was scored as it stood.`;
}

/** The end of the log, where the agent seems not to have got to work. */
function logLines({ agent, cause, agent_log }: LocalEpisode): string[] {
  if (!agent_log || (agent?.exit_code === 0 && cause !== 'empty_patch')) return [];
  return agent_log
    .trimEnd()
    .split('\n')
    .slice(-LOG_LINES_SHOWN)
    .map((line) => `  ${line.slice(0, 300)}`);
}

function episodeLines(episode: LocalEpisode): string[] {
  const { task, reward, cause, receipt, reasons, folder } = episode;
  const signals = Object.entries(receipt.verification)
    .filter(([, state]) => state !== 'not_applicable' || cause === 'invalid')
    .map(([name, state]) => `  ${name.padEnd(21)}${state}  ${reasons[name as keyof typeof reasons]}`);
  const headline = `${task}: reward ${reward} (${cause.replaceAll('_', ' ')})`;
  return [headline, ...signals, agentLine(episode), ...logLines(episode), `Evidence: ${folder}`].map(
    printableLine,
  );
}

export function registerEvalOne(program: Command): void {
  const command = defineCommand(
    program,
    'eval-one <package> <agent...>',
    'run an agent on one task, and score what it leaves',
    'trvs eval-one pkg --task leap-year --output evidence -- node agent.js',
  )
    .usage('[options] <package> -- <agent...>')
    .option('--task <name>', 'the name or id of the task (default: the only one)')
    .requiredOption('--output <folder>', 'where the evidence goes');
  addAgentOptions(command)
    .addOption(sandboxOption())
    .action(async (folder: string, agent: string[], options: JsonOption & LocalOptions) => {
      const { evalOne } = await import('../../eval/local.js');
      const episode = await evalOne(folder, { ...options, agent, ...agentReporters() });
      printResult(options, episode, () => episodeLines(episode));
      if (episode.reward === null) process.exitCode = 1;
    });
}
