// The CLI with `trvs mcp` alone, which scripts/build-mcp.mjs bundles for a quick start.
import { registerMcp } from './commands/mcp.js';
import { runProgram } from './program.js';

await runProgram([registerMcp]);
