import type { Command } from 'commander';
import { printableLine } from '../../core/text.js';
import type { LocalEpisode, LocalOptions } from '../../eval/local.js';
import { usageText } from '../../eval/usage.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printResult } from '../output.js';
import { addAgentOptions, agentReporters } from './evaluation/agent-options.js';

const LOG_LINES_SHOWN = 15;

const STOPS: Record<string, string> = {
  timed_out: 'ran out of time',
  over_limit: 'reached a limit',
  out_of_budget: 'spent its budget',
  context_full: "filled the model's context",
  stalled: 'made no valid tool call for many turns',
};

function agentLine({ agent }: LocalEpisode): string {
  if (!agent) return 'The agent was not run.';
  if (agent.termination === 'exited') return `The agent exited with ${agent.exit_code}.`;
  if (agent.termination === 'submitted') return 'The agent submitted its work.';
  if (agent.termination === 'host_fault') return 'The host could not run the agent.';
  if (agent.termination === 'outage') return 'The agent got no answer from its model.';
  return `The agent ${STOPS[agent.termination]}, and its work was scored as it stood.`;
}

/** The end of the log, where the agent seems not to have got to work. */
function logLines({ agent, cause, agent_log }: LocalEpisode): string[] {
  const gotToWork = agent?.termination === 'submitted' || (agent?.exit_code === 0 && cause !== 'empty_patch');
  if (!agent_log || (gotToWork && cause !== 'outage')) return [];
  return agent_log
    .trimEnd()
    .split('\n')
    .slice(-LOG_LINES_SHOWN)
    .map((line) => `  ${line.slice(0, 300)}`);
}

function episodeLines(episode: LocalEpisode): string[] {
  const { task, reward, cause, receipt, reasons, folder } = episode;
  const signals = Object.entries(receipt.verification)
    .filter(([, state]) => cause !== 'outage' && (state !== 'not_applicable' || cause === 'invalid'))
    .map(([name, state]) => `  ${name.padEnd(21)}${state}  ${reasons[name as keyof typeof reasons]}`);
  const spent = episode.usage ? [`The agent spent ${usageText(episode.usage)}.`] : [];
  const headline = `${task}: reward ${reward} (${cause.replaceAll('_', ' ')})`;
  return [
    headline,
    ...signals,
    ...spent,
    agentLine(episode),
    ...logLines(episode),
    `Evidence: ${folder}`,
  ].map(printableLine);
}

export function registerEvalOne(program: Command): void {
  const command = defineCommand(
    program,
    'eval-one <package> [agent...]',
    'run a model or an agent on one task, and score what it leaves',
    'trvs eval-one pkg --task leap-year --output evidence -- node agent.js',
  )
    .usage('[options] <package> (--model <name> | -- <agent...>)')
    .option('--task <name>', 'the name or id of the task (default: the only one)')
    .requiredOption('--output <folder>', 'where the evidence goes');
  addAgentOptions(command).action(
    async (folder: string, agent: string[], options: JsonOption & LocalOptions) => {
      const { evalOne } = await import('../../eval/local.js');
      const episode = await evalOne(folder, { ...options, agent, ...agentReporters() });
      printResult(options, episode, () => episodeLines(episode));
      if (episode.reward === null) process.exitCode = 1;
    },
  );
}
