// `trvs mcp` runs for a moment, and most of that is loading the MCP SDK. So the same CLI is bundled
// once more, as one script with only these commands in it, beside V8's compiled form of that script.
import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import v8 from 'node:v8';
import vm from 'node:vm';
import { build } from 'esbuild';

// A cache serves only the Node that made it; any other compiles the script as usual.
const cacheName = () => ['mcp', process.version, process.platform, process.arch, 'cache'].join('.');

// A short run ends before it gains from collecting garbage early, or from optimising what is only warm.
const SHORT_RUN_FLAGS = '--semi-space-growth-factor=16 --interrupt-budget=5000000';

const LAUNCHER = `#!/usr/bin/env node
if (process.argv[2] === 'mcp') {
  const { existsSync, readFileSync } = process.getBuiltinModule('fs');
  const { Script } = process.getBuiltinModule('vm');
  const cache = new URL((${cacheName})(), import.meta.url);
  const options = { filename: 'mcp.js', cachedData: existsSync(cache) ? readFileSync(cache) : undefined };
  const source = readFileSync(new URL('mcp.js', import.meta.url), 'utf8');
  const script = new Script(source, options);
  // Only now, since the cache serves only the flags that it was made with. Later Nodes lack one of them.
  if (process.version.startsWith('v20.')) process.getBuiltinModule('v8').setFlagsFromString('${SHORT_RUN_FLAGS}');
  await script.runInThisContext()(import.meta.url);
} else await import('./main.js');
`;

// Each of zod's schemas is used a few times here, which does not repay generating code for it.
const PRELUDE = `'use strict'; globalThis.__zod_globalConfig = { jitless: true };`;

// The SDK's own default loads Ajv, which the client never uses.
const SDK_DEFAULTS = `export const CORS_IS_POSSIBLE = false; export class DefaultJsonSchemaValidator {}`;

/** A script has no imports: Node's modules come from a call, and other commands' code is left out. */
function withoutImports(bundler) {
  bundler.onResolve({ filter: /^[^.]/ }, ({ path }) => {
    const source = `module.exports = process.getBuiltinModule('${path}');`;
    if (isBuiltin(path)) return { path, namespace: 'inline', pluginData: source };
    if (path === '@modelcontextprotocol/client/_shims')
      return { path, namespace: 'inline', pluginData: SDK_DEFAULTS };
  });
  bundler.onLoad({ filter: /./, namespace: 'inline' }, ({ pluginData }) => ({ contents: pluginData }));
  bundler.onResolve({ filter: /./ }, ({ path, kind, importer }) => {
    const isOtherCommand = /src\/cli\/(?!commands\/mcp)/.test(importer);
    if (kind === 'dynamic-import' && isOtherCommand) return { path, external: true };
  });
}

/** Writes dist/mcp.js, its cache, and the dist/trvs.js that chooses between it and dist/main.js. */
export async function buildMcp() {
  await build({
    entryPoints: ['src/mcp/schema/worker.ts'],
    outfile: 'dist/schema-worker.cjs',
    bundle: true,
    platform: 'node',
    target: 'node20',
    minify: true,
    logLevel: 'warning',
  });
  await build({
    entryPoints: ['src/cli/main.ts'],
    outfile: 'dist/mcp.js',
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    minify: true,
    define: { 'import.meta.url': 'launcherUrl' },
    banner: { js: `(async (launcherUrl) => { ${PRELUDE}` },
    footer: { js: '})' },
    plugins: [{ name: 'without-imports', setup: withoutImports }],
    logLevel: 'warning',
  });
  // By default V8 compiles, and so caches, a function only once it has been called.
  v8.setFlagsFromString('--no-lazy');
  const script = new vm.Script(fs.readFileSync('dist/mcp.js', 'utf8'), { filename: 'mcp.js' });
  v8.setFlagsFromString('--lazy');
  fs.writeFileSync(`dist/${cacheName()}`, script.createCachedData());
  fs.writeFileSync('dist/trvs.js', LAUNCHER);
}
