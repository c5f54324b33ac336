import type { Command } from 'commander';

export function registerMcp(program: Command): void {
  program.command('mcp').description('check and call MCP servers, with receipts');
}
