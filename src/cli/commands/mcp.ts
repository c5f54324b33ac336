import type { Command } from 'commander';
import { registerCall } from './mcp/call.js';
import { registerCheck } from './mcp/check.js';
import { registerLadder } from './mcp/ladder.js';
import { registerTools } from './mcp/tools.js';

export function registerMcp(program: Command): void {
  const mcp = program.command('mcp').description('check and call MCP servers, with receipts');
  for (const register of [registerCheck, registerTools, registerCall, registerLadder]) register(mcp);
}
