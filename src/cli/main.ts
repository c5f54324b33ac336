#!/usr/bin/env node
import { registerAdd } from './commands/add.js';
import { registerAudit } from './commands/audit.js';
import { registerCache } from './commands/cache.js';
import { registerCompare } from './commands/compare.js';
import { registerDoctor } from './commands/doctor.js';
import { registerEval } from './commands/eval.js';
import { registerEvalOne } from './commands/eval-one.js';
import { registerExport } from './commands/export.js';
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
import { runProgram } from './program.js';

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
  registerExport,
  // MCP
  registerMcp,
  registerTunnel,
  // This machine
  registerDoctor,
  registerCache,
];

await runProgram(COMMANDS);
