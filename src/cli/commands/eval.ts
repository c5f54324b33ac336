import type { Command } from 'commander';
import type { EvaluateOptions } from '../../eval/evaluate.js';
import { defineCommand, integerBetween, type JsonOption } from '../command.js';
import { addAgentOptions, agentReporters } from './evaluation/agent-options.js';
import { addRunOptions, reportRun } from './evaluation/run-report.js';

export function registerEval(program: Command): void {
  const command = defineCommand(
    program,
    'eval <package> [agent...]',
    'run a model or an agent on every task of a split, and sum up',
    'trvs eval pkg --model my-model --base-url http://localhost:8000/v1 --samples 4 --output run\ntrvs eval pkg --output run --agent-endpoint localhost:8000 -- node agent.js',
  ).usage('[options] <package> (--model <name> | -- <agent...>)');
  addRunOptions(command)
    .option('--samples <k>', 'episodes for each task', integerBetween(1, 100_000), 1)
    .option(
      '--jobs <n>',
      'agents at a time (default: 32 with --model, or else the number of cores)',
      integerBetween(1, 1024),
    );
  addAgentOptions(command).action(
    async (folder: string, agent: string[], options: JsonOption & EvaluateOptions) => {
      const { evaluate } = await import('../../eval/evaluate.js');
      await reportRun('evaluating', options, (hooks) =>
        evaluate(folder, { ...options, agent, ...agentReporters(), ...hooks }),
      );
    },
  );
}
