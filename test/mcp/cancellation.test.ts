import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { text } from 'node:stream/consumers';
import { beforeEach, expect, test, vi } from 'vitest';
import { CLI, trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { check, ECHO, HANDSHAKE, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

/** Each server takes a call and never answers. `messages` are those that it got. */
const SERVERS = {
  async http() {
    const server = await scripted({
      'tools/call': () => {},
      'notifications/cancelled': ({ send }) => send(202),
    });
    return {
      words: [server.url, 'echo'],
      messages: () => server.seen.map(({ body }) => JSON.parse(body || '{}')),
    };
  },
  async stdio() {
    const log = `${scratch()}/log`;
    const source = `
      const results = ${JSON.stringify({ 'server/discover': {}, initialize: HANDSHAKE, 'tools/list': { tools: [ECHO] } })};
      require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
        require('fs').appendFileSync('${log}', line + '\\n');
        const { id, method } = JSON.parse(line);
        if (results[method]) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] }));
      });`;
    const messages = () =>
      fs
        .readFileSync(log, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
    return { words: ['echo', '--', process.execPath, '-e', source], messages };
  },
};

function expectCancelled(messages, reason) {
  const { id } = messages.find(({ method }) => method === 'tools/call');
  expect(messages.filter(({ method }) => method === 'notifications/cancelled')).toEqual([
    { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id, reason } },
  ]);
}

test.each(['http', 'stdio'])('a call over %s that runs out of time is cancelled', async (kind) => {
  const { words, messages } = await SERVERS[kind]();
  expect((await trvs(['mcp', 'call', '--timeout', '4', ...words])).stdout).toMatch(
    /^mcp RED gate4.*timed out/,
  );
  expectCancelled(messages(), 'the time limit passed');
});

test.each(['http', 'stdio'])('Ctrl-C cancels a call over %s, and gives no verdict', async (kind) => {
  const { words, messages } = await SERVERS[kind]();
  const child = spawn(process.execPath, [CLI, 'mcp', 'call', ...words]);
  await vi.waitFor(() => expect(messages().at(-1).method).toBe('tools/call'), 60_000);
  child.kill('SIGINT');
  expect(await Promise.all([text(child.stdout), once(child, 'exit')])).toEqual(['', [130, null]]);
  expectCancelled(messages(), 'the user interrupted the client');
});

test('a handshake is never cancelled, nor a request that was answered', async () => {
  const [silent, healthy] = [await scripted({ initialize: () => {} }), await scripted()];
  await Promise.all([check(silent.url, { timeout: 1 }), check(healthy.url)]);
  expect([silent, healthy].map((server) => server.count('notifications/cancelled'))).toEqual([0, 0]);
});

test('in 2026-07-28 over HTTP, closing the connection is the cancellation', async () => {
  const closed = vi.fn();
  const discovery = {
    supportedVersions: ['2026-07-28'],
    capabilities: { tools: {} },
    ttlMs: 0,
    cacheScope: 'private',
  };
  const server = await scripted({
    'server/discover': ({ result }) => result({ resultType: 'complete', ...discovery }),
    'tools/list': ({ response }) => response.on('close', closed),
  });
  expect(await check(server.url, { timeout: 2 })).toMatchObject({ ok: false, gate: 3 });
  await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 30_000);
  expect(server.seen.map(({ method }) => method)).toEqual(['server/discover', 'tools/list']);
});
