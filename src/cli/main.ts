#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { codeOf, TrvsError, toTrvsError } from '../core/errors.js';
import { trvsVersion } from '../core/locations.js';
import { registerAdd } from './commands/add.js';
import { registerAudit } from './commands/audit.js';
import { registerCache } from './commands/cache.js';
import { registerCompare } from './commands/compare.js';
import { registerDoctor } from './commands/doctor.js';
import { registerEval } from './commands/eval.js';
import { registerEvalOne } from './commands/eval-one.js';
import { registerImport } from './commands/import.js';
import { registerInit } from './commands/init.js';
import { registerMcp } from './commands/mcp.js';
import { registerMine } from './commands/mine.js';
import { registerPack } from './commands/pack.js';
import { registerScore } from './commands/score.js';
import { registerServe } from './commands/serve.js';
import { registerShow } from './commands/show.js';
import { registerTunnel } from './commands/tunnel.js';
import { registerVerifyBundle } from './commands/verify-bundle.js';
import { registerVerifyEpisode } from './commands/verify-episode.js';
import { registerView } from './commands/view.js';
import { registerWorker } from './commands/worker.js';
import { printMessage, printResult } from './output.js';

// Each command imports what it runs inside its action, so that start-up loads none of it.
const COMMANDS = [
  // Environments
  registerInit,
  registerAdd,
  registerImport,
  registerMine,
  registerPack,
  registerAudit,
  registerVerifyBundle,
  // Rewards
  registerServe,
  registerScore,
  registerEvalOne,
  registerEval,
  registerCompare,
  registerWorker,
  // Evidence
  registerVerifyEpisode,
  registerShow,
  registerView,
  // MCP
  registerMcp,
  registerTunnel,
  // This machine
  registerDoctor,
  registerCache,
];

function buildProgram(): Command {
  const program = new Command('trvs')
    .description('Rewards you can replay.')
    .version(trvsVersion())
    .exitOverride()
    .configureOutput({ outputError: () => {} });
  for (const register of COMMANDS) register(program);
  return program;
}

function asksForJson(words: string[]): boolean {
  const end = words.indexOf('--');
  return (end === -1 ? words : words.slice(0, end)).includes('--json');
}

function usageError(error: CommanderError): TrvsError {
  const problem = error.code === 'commander.help' ? 'name a command' : error.message.replace(/^error: /, '');
  return new TrvsError('USAGE_INVALID', `${problem.replace(/\.$/, '')}. Add --help to see the usage.`);
}

function reportFailure(thrown: unknown): void {
  if (thrown instanceof CommanderError && thrown.exitCode === 0) return;
  const error = thrown instanceof CommanderError ? usageError(thrown) : toTrvsError(thrown);
  printMessage(`trvs: ${error.code}: ${error.message}`);
  if (process.env.TRVS_DEBUG) console.error(thrown);
  if (asksForJson(process.argv)) printResult({ json: true }, { error }, () => []);
  process.exitCode ||= 2;
}

// A reader such as `head` may leave early; the exit code must still be the answer.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
});
await buildProgram().parseAsync().catch(reportFailure);
