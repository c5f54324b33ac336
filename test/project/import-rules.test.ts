import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/cli.js';
import { scratch, writeFiles } from '../support/files.js';

const PLANTED = {
  'K12: the kernel starts no process': ['src/kernel/a.ts', 'node:child_process'],
  'K12: the kernel does not know the local runner': ['src/kernel/b.ts', '../eval/runner.js'],
  'K12: a transport starts no process': ['src/serve/a.ts', 'node:child_process'],
  'K18: the CLI does not drive the kernel': ['src/cli/commands/a.ts', '../../kernel/kernel.js'],
  'K18: ids know nothing of the kernel': ['src/core/a.ts', '../kernel/kernel.js'],
  'K18: ids know nothing of adapters': ['src/core/b.ts', '../serve/adapter.js'],
  'O30: a transport makes no id': ['src/serve/b.ts', '../core/ids.js'],
  'O30: a transport builds no receipt': ['src/serve/mcp/a.ts', '../../scoring/receipt.js'],
  'imports point down': ['src/tree/patch/a.ts', '../../scoring/task.js'],
  'the MCP client uses core only': ['src/mcp/a.ts', '../tree/files.js'],
  "the tunnel uses nothing of the client's": ['src/tunnel/a.ts', '../mcp/witness.js'],
  'the tunnel uses no SDK': ['src/tunnel/b.ts', '@modelcontextprotocol/client'],
};
const ALLOWED = ['src/kernel/c.ts', '../scoring/score.js'];

let linted;
function lint() {
  const files = [...Object.values(PLANTED), ALLOWED].map(([file, target]) => [
    file,
    `import { x } from '${target}';\n\nx();\n`,
  ]);
  const folder = writeFiles(scratch(), {
    ...Object.fromEntries(files),
    'biome.json': fs.readFileSync('biome.json'),
  });
  return run(
    path.resolve('node_modules/.bin/biome'),
    ['lint', '--reporter=github', '--vcs-enabled=false', '--max-diagnostics=100', '.'],
    { cwd: folder },
  );
}

test.each(Object.entries(PLANTED))('%s', async (_, [file]) => {
  linted ??= lint();
  const { stdout } = await linted;
  expect(stdout).toMatch(new RegExp(`noRestrictedImports,file=\\S*${file}`));
  expect(stdout).not.toContain(ALLOWED[0]);
});
