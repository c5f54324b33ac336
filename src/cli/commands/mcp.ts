import type { Command } from 'commander';
import { registerCalls } from './mcp/call.js';
import { registerCheck } from './mcp/check.js';
import { registerLadder } from './mcp/ladder.js';
import { registerLists } from './mcp/lists.js';
import { registerLogin } from './mcp/login.js';
import { registerReplay } from './mcp/replay.js';
import { registerServers } from './mcp/servers.js';

const COMMANDS = [
  registerCheck,
  registerLists,
  registerCalls,
  registerReplay,
  registerLogin,
  registerServers,
  registerLadder,
];

export function registerMcp(program: Command): void {
  const mcp = program
    .command('mcp')
    .description('check and call MCP servers, with receipts')
    .addHelpText('after', '\nExample:\n  trvs mcp check http://127.0.0.1:8000/mcp');
  for (const register of COMMANDS) register(mcp);
}
