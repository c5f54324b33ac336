import type { Command } from 'commander';

export function registerTunnel(program: Command): void {
  program.command('tunnel').description('grade an MCP client against servers that fail on purpose');
}
