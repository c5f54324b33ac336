import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { run } from '../support/cli.js';
import { scratch, writeFiles } from '../support/files.js';

const PLANTED = {
  'the kernel starts no process': ['src/kernel/a.ts', 'node:child_process'],
  'the kernel does not know the local runner': ['src/kernel/b.ts', '../eval/runner.js'],
  'a transport starts no process': ['src/serve/a.ts', 'node:child_process'],
  'the CLI does not drive the kernel': ['src/cli/commands/a.ts', '../../kernel/kernel.js'],
  'ids know nothing of the kernel': ['src/core/a.ts', '../kernel/kernel.js'],
  'ids know nothing of adapters': ['src/core/b.ts', '../serve/adapter.js'],
  'a transport makes no id': ['src/serve/b.ts', '../core/ids.js'],
  'a transport builds no receipt': ['src/serve/mcp/a.ts', '../../scoring/receipt.js'],
  'imports point down': ['src/tree/patch/a.ts', '../../scoring/task.js'],
  'scoring knows no ecosystem': ['src/scoring/a.ts', '../ecosystems/registry.js'],
  'a task knows no ecosystem': ['src/task/a.ts', '../ecosystems/registry.js'],
  'the MCP client uses core only': ['src/mcp/a.ts', '../tree/files.js'],
  "the tunnel uses nothing of the client's": ['src/tunnel/a.ts', '../mcp/witness.js'],
  'the tunnel uses no SDK': ['src/tunnel/b.ts', '@modelcontextprotocol/client'],
};
const LAYERS = [
  'cli',
  'viewer',
  'serve',
  'eval',
  'kernel',
  'authoring',
  'package',
  'evidence',
  'scoring',
  'ecosystems',
  'execution',
  'toolchain',
  'task',
  'reports',
  'records',
  'tree',
  'core',
];
const SIDE_FOLDERS = ['mcp', 'tunnel'];
const FOLDERS = [...LAYERS, ...SIDE_FOLDERS];
const FORBIDDEN_DOWNWARDS = ['cli kernel', 'serve scoring', 'scoring ecosystems'];
const CIRCLES = {
  'src/core/value-a.ts': "import { b } from './value-b.js';\n\nexport const a = () => b;\n",
  'src/core/value-b.ts': "import { a } from './value-a.js';\n\nexport const b = () => a;\n",
  'src/core/type-a.ts': "import type { B } from './type-b.js';\n\nexport type A = B[];\n",
  'src/core/type-b.ts': "import type { A } from './type-a.js';\n\nexport type B = { a: A };\n",
};

const othersThan = (folder) => FOLDERS.filter((other) => other !== folder);
const probeFile = (from, to) => `src/${from}/uses-${to}.ts`;

function mayImport(from, to) {
  if (SIDE_FOLDERS.includes(from)) return to === 'core';
  if (SIDE_FOLDERS.includes(to)) return from === 'cli';
  return LAYERS.indexOf(from) < LAYERS.indexOf(to) && !FORBIDDEN_DOWNWARDS.includes(`${from} ${to}`);
}

let linted;
function lint() {
  const probes = FOLDERS.flatMap((from) =>
    othersThan(from).map((to) => [probeFile(from, to), `../${to}/x.js`]),
  );
  const files = [...Object.values(PLANTED), ...probes].map(([file, target]) => [
    file,
    `import { x } from '${target}';\n\nx();\n`,
  ]);
  const folder = writeFiles(scratch(), {
    ...Object.fromEntries(files),
    ...CIRCLES,
    'biome.json': fs.readFileSync('biome.json'),
  });
  return run(
    path.resolve('node_modules/.bin/biome'),
    ['lint', '--reporter=github', '--vcs-enabled=false', '--max-diagnostics=none', '.'],
    { cwd: folder },
  );
}

async function refusedBy(rule) {
  linted ??= lint();
  const { stdout } = await linted;
  return [...stdout.matchAll(new RegExp(`${rule},file=[^,]*?(src/[^,]+)`, 'g'))].map(([, file]) => file);
}

test.each(Object.entries(PLANTED))('%s', async (_, [file]) => {
  expect(await refusedBy('noRestrictedImports')).toContain(file);
});

test.each(FOLDERS)('src/%s may import what lies below it, and nothing else', async (from) => {
  const refused = await refusedBy('noRestrictedImports');
  const allowed = othersThan(from).filter((to) => !refused.includes(probeFile(from, to)));
  expect(allowed).toEqual(othersThan(from).filter((to) => mayImport(from, to)));
});

test('a circle of imports is refused, even one of types alone', async () => {
  expect((await refusedBy('noImportCycles')).sort()).toEqual(Object.keys(CIRCLES).sort());
});
