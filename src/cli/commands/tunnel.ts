import type { Command } from 'commander';
import { registerList } from './tunnel/list.js';
import { registerRun } from './tunnel/run.js';
import { registerServe } from './tunnel/serve.js';

export function registerTunnel(program: Command): void {
  const tunnel = program
    .command('tunnel')
    .description('grade an MCP client against servers that fail on purpose')
    .addHelpText('after', '\nExample:\n  trvs tunnel run');
  for (const register of [registerRun, registerServe, registerList]) register(tunnel);
}
