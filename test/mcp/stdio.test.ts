import fs from 'node:fs';
import { beforeEach, expect, test, vi } from 'vitest';
import { resolveTarget } from '../../src/mcp/target.js';
import { CLI, trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { check, ECHO, HANDSHAKE, ownHome } from './support/server.js';

beforeEach(() => void ownHome());

/** A session-era server. `first` runs at each message, with `method` and `id` in scope, and may return. */
function server(first = '') {
  const source = `
    const results = ${JSON.stringify({ initialize: HANDSHAKE, 'tools/list': { tools: [ECHO] } })};
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      ${first};
      const outcome = results[method] ? { result: results[method] } : { error: { code: -32601, message: 'no' } };
      if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...outcome }));
    });`;
  return resolveTarget(undefined, [process.execPath, '-e', source]);
}

const atList = (code) => server(`if (method === 'tools/list') { ${code} }`);

// biome-ignore format: one fault a line
test.each([
  ['a missing program', resolveTarget(undefined, ['/no/such/server']), 2, 'process', /cannot start.*ENOENT/],
  ['an early exit', resolveTarget(undefined, ['sh', '-c', 'echo no API key >&2; exit 3']), 2, 'process', /code 3.*stderr: no API key$/],
  ['noise on stdout', server(`console.log('Listening')`), 2, 'protocol', /stdout is not JSON: Listening/],
  ['a prompt with no newline', server(`return process.stdout.write('API key: ')`), 2, 'protocol', /stdout is not JSON: API key:/],
  ['a refused notification', server(`if (id === undefined) console.log('{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"no"}}')`), 2, 'protocol', /initialized was refused/],
  ['a partial line', atList(`return process.stdout.write('{"jsonrpc"', () => process.exit())`), 3, 'process', /partial line/],
  ['a closed stdout', atList(`return require('fs').closeSync(1)`), 3, 'process', /closed its stdout/],
  ['a kill', atList(`process.kill(process.pid, 'SIGKILL')`), 3, 'process', /SIGKILL/],
  ['a wrong id', atList(`return console.log('{"jsonrpc":"2.0","id":77,"result":{}}')`), 3, 'protocol', /wrong response id/],
  ['an endless line', atList(`return process.stdout.write('x'.repeat(65 << 20))`), 3, 'protocol', /64 MiB/],
])('%s is red at once', async (_, target, gate, layer, cause) => {
  expect(await check(target)).toMatchObject({ ok: false, gate, layer, cause: expect.stringMatching(cause) });
});

test.each([
  ['logs on stderr and prints blank lines', `console.error('x'.repeat(200000)); console.log('\\r')`],
  ['ignores the era probe', `if (method === 'server/discover') return`],
  ['ignores the era probe and the ping', `if (method === 'server/discover' || method === 'ping') return`],
  ['exits at the era probe', `if (method === 'server/discover') process.exit(1)`],
])('a server that %s is green', async (_, first) => {
  expect(await check(server(first))).toMatchObject({ cause: null, protocol: '2025-11-25', tool_count: 1 });
});

const SDK_SERVER = `${import.meta.dirname}/support/sdk-server.mjs`;

// After 5 s of silence a server is greeted in the older era, which the tunnel's accepts.
test.each([
  ['both eras', [SDK_SERVER, 'serve'], 2, 1],
  ['both eras', [SDK_SERVER, 'serve'], 6, 1],
  ['the stateless era alone', [SDK_SERVER, 'reject'], 2, 1],
  ['the stateless era alone', [SDK_SERVER, 'reject'], 6, 1],
  ['both eras', [CLI, 'tunnel', 'serve', '--stdio', '--era', 'both'], 6, 2],
])('a server of %s that is slow to start is met in 2026-07-28 (%#)', async (_, words, seconds, times) => {
  const starts = `${scratch()}/starts`;
  const command = [
    'sh',
    '-c',
    `echo >> "$0"; sleep ${seconds}; exec "$@"`,
    starts,
    process.execPath,
    ...words,
  ];
  expect(await check(resolveTarget(undefined, command))).toMatchObject({
    cause: null,
    protocol: '2026-07-28',
  });
  expect(fs.readFileSync(starts, 'utf8')).toHaveLength(times);
});

test('the server gets no HTTP token, and is ended even when it will not go', async () => {
  vi.stubEnv('MCP_BEARER_TOKEN', 'for-http-only');
  const file = `${scratch()}/facts`;
  const stubborn = atList(`
    require('fs').writeFileSync('${file}', JSON.stringify([process.pid, process.env.MCP_BEARER_TOKEN]));
    process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)`);
  expect((await check(stubborn)).ok).toBe(true);
  const [pid, token] = JSON.parse(fs.readFileSync(file, 'utf8'));
  expect(token).toBeNull();
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 30_000);
});

test('a banner is passed over on the word of the user, and the verdict and the receipt record it', async () => {
  const { command, args } = server(`
    results['tools/call'] = { content: [] };
    if (method === 'initialize') console.log('Listening\\n{"level":"info"}\\n[debug] got', line)`).entry;
  const [file, started] = [`${scratch()}/receipt.json`, ['--', command, ...args]];
  const banner = { lines: 3, first: 'Listening' };

  expect((await trvs(['mcp', 'check', ...started])).stdout).toMatch(/^mcp RED gate2.*--allow-banner/);
  expect((await trvs(['mcp', 'check', '--allow-banner', ...started])).stdout).toMatch(/ banner=3\n$/);
  const called = await trvs(['mcp', 'call', 'echo', '--allow-banner', '--save', file, ...started]);
  expect(called.stdout).toContain('# banner: 3 lines on stdout passed over, the first: Listening');
  expect((await trvs(['mcp', 'replay', file, '--json', ...started])).json.replays).toMatchObject([
    { ok: true, banner, receipt: { banner } },
  ]);
  await trvs(['mcp', 'servers', 'add', 'noisy', '--allow-banner', ...started]);
  expect((await trvs(['mcp', 'check', '--all', '--json'])).json.servers).toMatchObject([
    { ok: true, banner },
  ]);
});

test('a broken message is no banner', async () => {
  const target = atList(`return console.log('{"jsonrpc":"2.0","id":')`);
  expect(await check(target, { allowBanner: true })).toMatchObject({ ok: false, gate: 3, layer: 'protocol' });
});

const NULL_ID = `return console.log('{"jsonrpc":"2.0","id":null,"error":{"code":1,"message":"no"}}')`;

test.each([
  ['exits at any first message but initialize', 6, `if (method === 'server/discover') process.exit(1)`],
  [
    'refuses all before initialize with a null id',
    2,
    `if (['server/discover', 'ping'].includes(method)) ${NULL_ID}`,
  ],
])('a slow server that %s is green', async (_, seconds, first) => {
  const { command, args } = server(first).entry;
  const once = `[ -e "$0" ] || sleep ${seconds}; touch "$0"; exec "$@"`;
  const target = resolveTarget(undefined, ['sh', '-c', once, `${scratch()}/started`, command, ...args]);
  expect(await check(target)).toMatchObject({ cause: null, protocol: '2025-11-25' });
});

test('a fault in the list that was asked for ahead of the handshake is at gate 3', async () => {
  const discovery = {
    resultType: 'complete',
    supportedVersions: ['2026-07-28'],
    capabilities: { tools: {} },
    ttlMs: 0,
    cacheScope: 'private',
  };
  // With the answer to the probe, so that it is seen before the handshake is through.
  const target = server(`
    if (method !== 'server/discover') return;
    return console.log(JSON.stringify({ jsonrpc: '2.0', id, result: ${JSON.stringify(discovery)} }) + '\\noops')`);
  expect(await check(target)).toMatchObject({ ok: false, gate: 3, cause: expect.stringContaining('oops') });
});
