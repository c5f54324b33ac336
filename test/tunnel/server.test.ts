import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { CONTROLS } from '../../src/tunnel/card/controls.js';
import { runControl } from '../../src/tunnel/control.js';
import { Endpoint } from '../../src/tunnel/server/endpoint.js';
import { serveHttp } from '../../src/tunnel/server/http.js';
import { CAPABILITIES_KEY, VERSION_KEY } from '../../src/tunnel/server/wire.js';

const HEADERS = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };

function hello(protocolVersion) {
  return { id: 1, method: 'initialize', params: { protocolVersion, capabilities: {}, clientInfo: {} } };
}

function modern(method, version = '2026-07-28') {
  const params = { _meta: { [VERSION_KEY]: version, [CAPABILITIES_KEY]: {} } };
  return [
    { id: 1, method, params },
    { 'mcp-protocol-version': version, 'mcp-method': method },
  ];
}

function endpoint(settings) {
  const server = new Endpoint(settings, () => {});
  return (message, headers = {}, verb = 'POST') =>
    server.receive({
      verb,
      text: JSON.stringify({ jsonrpc: '2.0', ...message }),
      headers: { ...HEADERS, ...headers },
    });
}

test('a control fails when the request gets through, or is refused for another reason', async () => {
  const [noSession] = CONTROLS;
  const otherReason = { ...noSession, refused: { status: 400, reason: 'version' } };

  expect(await runControl(noSession)).toEqual({ status: 'pass' });
  expect((await runControl({ ...noSession, server: { session: false } })).reason).toMatch(
    /answered 200 \(no refusal\)/,
  );
  expect((await runControl(otherReason)).reason).toMatch(/answered 400 \(session\), not 400 \(version\)/);
});

test('a session keeps the version that it negotiated, until it is deleted', () => {
  const send = endpoint({});
  const { headers, message } = send(hello('2025-06-18'));
  const session = { ...headers, 'mcp-protocol-version': '2025-06-18' };
  const ping = { id: 2, method: 'ping' };

  expect(message.result).toMatchObject({
    protocolVersion: '2025-06-18',
    serverInfo: { name: 'trvs-tunnel' },
  });
  expect(send(ping, session).message.result).toEqual({});
  expect(send(ping, { ...session, 'mcp-protocol-version': '2025-11-25' }).status).toBe(400);
  expect(send({}, session, 'GET').status).toBe(405);
  expect(send({}, session, 'DELETE').status).toBe(204);
  expect(send(ping, session).status).toBe(404);
});

test('a client of 2025-03-26, which had no version header, needs none', () => {
  const send = endpoint({});

  expect(send({ method: 'notifications/initialized' }, send(hello('2025-03-26')).headers).status).toBe(202);
});

test('a modern server names its version to clients of any other', () => {
  const send = endpoint({ era: 'modern' });

  expect(send(hello('2025-11-25')).message.error.message).toContain('2026-07-28');
  expect(send(...modern('tools/list', '2030-01-01')).message.error).toMatchObject({
    code: -32022,
    data: { supported: ['2026-07-28'], requested: '2030-01-01' },
  });
  expect(send(...modern('completion/complete'))).toMatchObject({
    status: 404,
    message: { error: { code: -32601 } },
  });
});

test('a server of both eras answers each client in its own', () => {
  const send = endpoint({ era: 'both' });

  expect(send(hello('2025-11-25')).message.result.protocolVersion).toBe('2025-11-25');
  expect(send(...modern('server/discover')).message.result.supportedVersions).toEqual(['2026-07-28']);
});

test('whatever arrives gets a reply, and never an exception', () => {
  const method = fc.constantFrom(
    'initialize',
    'tools/call',
    'tools/list',
    'ping',
    'notifications/initialized',
  );
  const params = fc.oneof(
    fc.jsonValue(),
    fc.dictionary(fc.constantFrom('name', 'arguments', '_meta'), fc.jsonValue()),
  );
  const message = fc.record(
    { jsonrpc: fc.constant('2.0'), id: fc.jsonValue(), method, params },
    { requiredKeys: ['jsonrpc'] },
  );
  const text = fc.oneof(
    fc.string(),
    fc.json(),
    message.map((value) => JSON.stringify(value)),
  );
  const server = new Endpoint({ era: 'both', session: false }, () => {});

  fc.assert(
    fc.property(text, (line) => {
      const { message, status } = server.receive({ text: line });
      return status === 202 || 'result' in message !== 'error' in message;
    }),
    { seed: 6, numRuns: 500 },
  );
});

test('the server binds loopback, and refuses a taken port and a body past 8 MiB', async () => {
  const { url, close } = await serveHttp({}, () => {});
  onTestFinished(close);
  const { hostname, port } = new URL(url);

  const response = await fetch(url, { method: 'POST', headers: HEADERS, body: ' '.repeat(8 * 2 ** 20 + 1) });

  expect(hostname).toBe('127.0.0.1');
  expect(response.status).toBe(413);
  await expect(serveHttp({}, () => {}, Number(port))).rejects.toMatchObject({
    code: 'TUNNEL_PORT_UNAVAILABLE',
  });
});
