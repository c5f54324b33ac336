import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { urlTarget } from '../../../src/mcp/target.js';
import { visit } from '../../../src/mcp/visit.js';
import { scratch } from '../../support/files.js';

export const ECHO = { name: 'echo', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } };
export const HANDSHAKE = {
  protocolVersion: '2025-11-25',
  capabilities: { tools: {} },
  serverInfo: { name: 'scripted', version: '1' },
};
// The time limit is longer than a test's, so a fault that is found only by waiting fails its test.
export const ACCESS = { timeout: 600, tokens: 'any', warn: () => {} };

/** Serves on loopback until the test ends, and returns the origin. */
export async function listen(handler, server = createServer()) {
  server.on('request', handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

function exchangeOf(request, response, body) {
  const message = body.startsWith('{') ? JSON.parse(body) : {};
  const send = (status, content = '', type = 'application/json', headers = {}) =>
    response.writeHead(status, { 'content-type': type, ...headers }).end(content);
  const envelope = (fields) => JSON.stringify({ jsonrpc: '2.0', id: message.id, ...fields });
  return {
    ...{ request, response, body, message, send, envelope },
    reply: (fields, status = 200) => send(status, envelope(fields)),
    result: (result) => send(200, envelope({ result })),
    say: (words, more = {}) =>
      send(200, envelope({ result: { content: [{ type: 'text', text: words }], ...more } })),
    stream: (start) => response.writeHead(200, { 'content-type': 'text/event-stream' }).write(start),
  };
}

const HEALTHY = {
  'server/discover': ({ reply }) => reply({ id: null, error: { code: -32000, message: 'No session' } }, 400),
  initialize: ({ send, envelope }) =>
    send(200, envelope({ result: HANDSHAKE }), undefined, { 'mcp-session-id': 's1' }),
  'notifications/initialized': ({ send }) => send(202),
  'tools/list': ({ result }) => result({ tools: [ECHO] }),
  'tools/call': ({ say, message }) => say(message.params.arguments.text ?? 'hello'),
  POST: ({ send }) => send(202),
};

/** A session-era server. `script` replaces the handler of an MCP or HTTP method; `*` replaces them all. */
export async function scripted(script = {}, server = undefined) {
  const seen = [];
  const origin = await listen(async (request, response) => {
    const exchange = exchangeOf(request, response, await text(request));
    const method = exchange.message.method ?? request.method;
    seen.push({ method, headers: request.headers, body: exchange.body });
    const healthy = () => (HEALTHY[method] ?? (() => exchange.send(405)))(exchange);
    (script['*'] ?? script[method] ?? healthy)({ ...exchange, healthy });
  }, server);
  return {
    url: `${origin}/mcp`,
    seen,
    count: (method) => seen.filter((one) => one.method === method).length,
  };
}

export async function check(target, access = {}) {
  const resolved = typeof target === 'string' ? urlTarget(target) : target;
  return (await visit(resolved, { ...ACCESS, ...access }, () => {})).verdict;
}

/** Gives this test, and the programs that it starts, settings and state of their own. */
export function ownHome() {
  const home = scratch();
  for (const kind of ['CONFIG', 'STATE']) vi.stubEnv(`XDG_${kind}_HOME`, `${home}/${kind}`);
  for (const name of ['MCP_SERVER', 'MCP_BEARER_TOKEN', 'MCP_TOKEN_FILE']) vi.stubEnv(name, undefined);
  onTestFinished(() => void vi.unstubAllEnvs());
  return home;
}
