import { once } from 'node:events';
import net from 'node:net';
import fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { keepSecret } from '../../src/mcp/masking.js';
import { observe } from '../../src/mcp/observe.js';
import { urlTarget } from '../../src/mcp/target.js';
import { ACCESS, check, ECHO, HANDSHAKE, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

const error = { code: -32603, message: 'database is down' };
const list = (handler) => ({ 'tools/list': handler });
const typed = list(({ result }) =>
  result({ tools: [{ ...ECHO, outputSchema: { type: 'object', properties: { n: { type: 'number' } } } }] }),
);
const listing = { result: { tools: [ECHO] } };
const call = async (url) =>
  (await observe(urlTarget(url), { kind: 'tool', name: 'echo', arguments: {} }, ACCESS)).verdict;

function flood(response) {
  const chunk = Buffer.alloc(1 << 20, 'x');
  const more = () => response.destroyed || response.write(chunk, more);
  more();
}

const stateless = (script) => ({
  'server/discover': ({ result }) =>
    result({
      resultType: 'complete',
      supportedVersions: ['2026-07-28'],
      capabilities: { tools: {} },
      ttlMs: 0,
      cacheScope: 'private',
    }),
  initialize: ({ reply }) => reply({ error: { code: -32022, message: 'stateless only' } }, 400),
  ...script,
});

// biome-ignore format: one fault a line
const FAULTS = [
  ['an error under 200 at initialize', { initialize: (x) => x.reply({ error }) }, 2, 'protocol', /initialize.*-32603: database is down/],
  ['an unsupported version', { initialize: (x) => x.result({ ...HANDSHAKE, protocolVersion: '1999-01-01' }) }, 2, 'protocol', /unsupported.*1999-01-01/],
  ['a handshake without serverInfo', { initialize: (x) => x.result({ ...HANDSHAKE, serverInfo: undefined }) }, 2, 'protocol', /serverInfo/],
  ['the notification refused with 400', { 'notifications/initialized': (x) => x.send(400, 'no') }, 2, 'http', /initialized.*400/],
  ['the notification refused under 200', { 'notifications/initialized': (x) => x.reply({ error }) }, 2, 'protocol', /initialized.*database is down/],
  ['the notification refused slowly', { 'notifications/initialized': (x) => { x.response.writeHead(200).flushHeaders(); setTimeout(() => x.response.end(x.envelope({ error })), 700); } }, 2, 'protocol', /database is down/],
  ['HTML with 200', { '*': (x) => x.send(200, '<h1>Sign in', 'text/html') }, 2, 'protocol', /text\/html.*Sign in/],
  ['500', { '*': (x) => x.send(500, 'oops') }, 2, 'http', /500.*oops/],
  ['401', { '*': (x) => x.send(401) }, 2, 'auth', /401.*nothing past authorization was tested/],
  ['404 everywhere', { '*': (x) => x.send(404) }, 2, 'http', /404/],
  ['a redirect loop', { '*': (x) => x.send(307, '', 'text/plain', { location: '/mcp' }) }, 2, 'http', /redirect loop/],
  ['a dropped socket', { '*': (x) => x.request.socket.destroy() }, 2, 'connection', /closed the connection/],
  ['something other than HTTP', { '*': (x) => x.request.socket.end('-ERR unknown\r\n') }, 2, 'http', /not valid HTTP/],
  ['404 in every session', list((x) => x.send(404)), 3, 'http', /404.*in a new session too/],
  ['an error under 200 at tools/list', list((x) => x.reply({ error })), 3, 'protocol', /tools\/list.*database is down/],
  ['no result', list((x) => x.reply({})), 3, 'protocol', /no result and no error/],
  ['a null result', list((x) => x.result(null)), 3, 'protocol', /not an object/],
  ['both result and error', list((x) => x.reply({ ...listing, error })), 3, 'protocol', /both result and error/],
  ['no jsonrpc member', list((x) => x.reply({ ...listing, jsonrpc: undefined })), 3, 'protocol', /JSON-RPC 2.0/],
  ['a batch', list((x) => x.send(200, `[${x.envelope(listing)}]`)), 3, 'protocol', /batch/],
  ['a null _meta', list((x) => x.result({ tools: [], _meta: null })), 3, 'protocol', /_meta/],
  ['tools that is no array', list((x) => x.result({ tools: {} })), 3, 'protocol', /tools is not an array/],
  ['a tool without inputSchema', list((x) => x.result({ tools: [{ name: 'a' }] })), 3, 'protocol', /inputSchema/],
  ['two tools of one name', list((x) => x.result({ tools: [ECHO, ECHO] })), 3, 'protocol', /duplicate.*echo/],
  ['a wrong id', list((x) => x.reply({ ...listing, id: 99 })), 3, 'protocol', /wrong response id.*99/],
  ['an id of another type', list((x) => x.reply({ ...listing, id: `${x.message.id}` })), 3, 'protocol', /wrong response id/],
  ['202 to a request', list((x) => x.send(202)), 3, 'protocol', /202/],
  ['an empty body', list((x) => x.send(200)), 3, 'protocol', /empty/],
  ['bytes that are not UTF-8', list((x) => x.send(200, Buffer.from([0x22, 0xff, 0x22]))), 3, 'protocol', /UTF-8/],
  ['a cursor that loops', list((x) => x.result({ tools: [], nextCursor: 'a' })), 3, 'protocol', /loops.*"a"/],
  ['cursors without end', list((x) => x.result({ tools: [], nextCursor: `${x.message.id}` })), 3, 'protocol', /does not end/],
  ['a stream with no response', list((x) => x.send(200, ': hi\n\n', 'text/event-stream')), 3, 'protocol', /ended without a response/],
  ['a stream cut in an event', list((x) => x.send(200, 'data: {"json', 'text/event-stream')), 3, 'protocol', /cut in the middle/],
  ['a dropped stream', list((x) => { x.stream(': hi\n\n'); x.request.socket.end(); }), 3, 'connection', /connection dropped/],
  ['an open stream that is not JSON', list((x) => x.stream('data: oops\n\n')), 3, 'protocol', /not JSON: oops/],
  ['an open stream with a wrong id', list((x) => x.stream(`data: ${x.envelope({ ...listing, id: 99 })}\n\n`)), 3, 'protocol', /wrong response id/],
  ['a response under another event name', list((x) => x.stream(`event: result\ndata: ${x.envelope(listing)}\n\n`)), 3, 'protocol', /event named result/],
  ['a stream that cannot be resumed', list((x) => x.send(200, 'id: 1\ndata:\n\n', 'text/event-stream')), 3, 'protocol', /resuming it got HTTP 405/],
  ['an endless body', list((x) => flood(x.response.writeHead(200, { 'content-type': 'application/json' }))), 3, 'protocol', /64 MiB/],
  ['an endless event', list((x) => { x.stream('data: '); flood(x.response); }), 3, 'protocol', /64 MiB/],
  ['no tools at all', { initialize: (x) => x.result({ ...HANDSHAKE, capabilities: {} }), ...list((x) => x.reply({ error: { code: -32601, message: 'Method not found' } })) }, 4, 'tool', /the server lists: none/],
  ['an unlisted tool', list((x) => x.result({ tools: [{ ...ECHO, name: 'other' }] })), 4, 'tool', /unknown tool "echo".*other/],
  ['a result nested too deeply', { 'tools/call': (x) => x.send(200, x.envelope({ result: { content: [], a: 'A' } }).replace('"A"', '['.repeat(9000) + ']'.repeat(9000))) }, 4, 'protocol', /500 levels/],
  ['an empty result', { 'tools/call': (x) => x.result({}) }, 4, 'protocol', /no content array/],
  ['a text block without text', { 'tools/call': (x) => x.result({ content: [{ type: 'text' }] }) }, 4, 'protocol', /content.0.text: .*expected string/],
  ['isError, which no schema hides', { ...typed, 'tools/call': (x) => x.say('disk full', { isError: true }) }, 4, 'tool', /isError.*disk full/],
  ['structuredContent off its schema', { ...typed, 'tools/call': (x) => x.say('', { structuredContent: { n: 'x' } }) }, 4, 'tool', /outputSchema.*number/],
  ['structuredContent missing', typed, 4, 'tool', /did not return structured content/],
  ['a stateless server that fails discovery', stateless({ 'server/discover': (x) => x.reply({ error }) }), 2, 'protocol', /^server\/discover.*database is down/],
  ['a stateless server of a later version', stateless({ 'server/discover': (x) => x.result({ supportedVersions: ['2099-01-01'] }) }), 2, 'protocol', /2099-01-01/],
  ['a stateless server that refuses our version', stateless({ 'server/discover': (x) => x.reply({ error: { code: -32022, message: 'no', data: { supported: ['2099-01-01'] } } }, 400) }), 2, 'protocol', /offers.*2099-01-01/],
  ['a stateless result without resultType', stateless({}), 3, 'protocol', /resultType/],
];

describe('a fault is red at once, with its gate, layer and cause', () => {
  test.each(FAULTS)('%s', async (_, script, gate, layer, cause) => {
    const verdict = await call((await scripted(script)).url);
    expect(verdict).toMatchObject({ ok: false, gate, layer, cause: expect.stringMatching(cause) });
  });

  test('a server that never answers is the one that takes the time limit', async () => {
    const { url } = await scripted({ '*': () => {} });
    expect(await check(url, { timeout: 0.5 })).toMatchObject({
      gate: 2,
      cause: expect.stringMatching(/^timed out after 0.5 s/),
    });
  });

  test('a closed port and a port without TLS are no protocol verdict', async () => {
    const server = net.createServer().listen(0, '127.0.0.1');
    await once(server, 'listening');
    const { port } = server.address();
    await once(server.close(), 'close');
    expect(await check(`http://127.0.0.1:${port}/`)).toMatchObject({
      layer: 'connection',
      cause: expect.stringMatching(/refused/),
    });
    expect(await check((await scripted()).url.replace('http', 'https'))).toMatchObject({ layer: 'tls' });
  });

  test('a call whose connection drops is not sent again', async () => {
    const server = await scripted({ 'tools/call': (x) => x.request.socket.destroy() });
    expect(await call(server.url)).toMatchObject({ gate: 4, layer: 'connection' });
    expect(server.count('tools/call')).toBe(1);
  });
});

const notice =
  'data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":1}}\n\n';

// biome-ignore format: one case a line
const LEGAL = [
  ['a stream left open, with a notification first', list((x) => x.stream(`${notice}data: ${x.envelope(listing)}\n\n`))],
  ['200 for the notification', { 'notifications/initialized': (x) => x.send(200, '{}') }],
  ['an open stream for the notification', { 'notifications/initialized': (x) => x.stream(': open\n\n') }],
  ['500 for the era probe', { 'server/discover': (x) => x.send(500) }],
  ['a redirect within the origin', { '*': (x) => (x.request.url === '/mcp' ? x.send(307, '', 'text/plain', { location: '/mcp/' }) : x.healthy()) }],
  ['an empty cursor', list((x) => x.result(x.message.params?.cursor === '' ? listing.result : { tools: [], nextCursor: '' }))],
  ['tools that were not declared', { initialize: (x) => x.result({ ...HANDSHAKE, capabilities: {} }) }],
  ['a connection closed after each answer', { '*': (x) => { x.response.on('finish', () => x.request.socket.destroy()); x.healthy(); } }],
];

describe('a legal oddity is green and complete', () => {
  test.each(LEGAL)('%s', async (_, script) => {
    expect(await check((await scripted(script)).url)).toMatchObject({ ok: true, cause: null, tool_count: 1 });
  });

  test('an expired session is replaced, and the new one ended', async () => {
    const server = await scripted({
      'tools/call': (x) => (server.count('initialize') === 1 ? x.send(404) : x.healthy()),
    });
    expect(await call(server.url)).toMatchObject({ ok: true, session: true });
    expect([server.count('initialize'), server.count('DELETE')]).toEqual([2, 1]);
  });

  test('a stream that the server closes early is resumed from its last event', async () => {
    let answer = '';
    const server = await scripted({
      'tools/list': (x) => {
        answer = x.envelope(listing);
        x.send(200, 'id: e7\nretry: 10\ndata:\n\n', 'text/event-stream');
      },
      GET: (x) => x.stream(`data: ${answer}\n\n`),
    });
    expect(await check(server.url)).toMatchObject({ ok: true, tool_count: 1 });
    expect(server.seen.find(({ method }) => method === 'GET').headers['last-event-id']).toBe('e7');
  });

  test('a server on the HTTP+SSE transport, whose endpoint has to be at its origin', async () => {
    let [stream, endpoint] = [null, '/messages'];
    const results = { initialize: HANDSHAKE, 'tools/list': listing.result };
    const server = await scripted({
      '*': ({ request, response, message, send, envelope, ...x }) => {
        if (request.method === 'GET') stream = x.stream(`event: endpoint\ndata: ${endpoint}\n\n`) && response;
        else if (request.url === '/sse') send(405);
        else if (send(202) && 'id' in message)
          stream.write(`data: ${envelope({ result: results[message.method] })}\n\n`);
      },
    });
    const url = server.url.replace('/mcp', '/sse');
    expect(await check(url)).toMatchObject({ cause: null, tool_count: 1 });
    const other = await scripted();
    endpoint = other.url;
    expect(await check(url)).toMatchObject({
      gate: 2,
      cause: expect.stringContaining('no endpoint at its origin'),
    });
    expect(other.seen).toEqual([]);
  });

  test('any line ending, comments, multi-line data and chunk boundaries', async () => {
    let frame = { ending: '\n', step: 1 };
    const server = await scripted(
      list(async ({ response, stream, envelope }) => {
        const json = JSON.stringify(
          JSON.parse(envelope({ result: { tools: [{ ...ECHO, name: 'é😀' }] } })),
          null,
          1,
        );
        const lines = [
          '\uFEFF: hi',
          'event: message',
          ...json.split('\n').map((line) => `data: ${line}`),
          '',
          '',
        ];
        const bytes = Buffer.from(lines.join(frame.ending));
        stream('');
        for (let at = 0; at < bytes.length; at += frame.step) {
          await new Promise((written) => response.write(bytes.subarray(at, at + frame.step), written));
        }
        response.end();
      }),
    );
    const frames = fc.record({
      ending: fc.constantFrom('\n', '\r\n', '\r'),
      step: fc.integer({ min: 1, max: 40 }),
    });
    const property = fc.asyncProperty(frames, async (next) => {
      frame = next;
      expect(await check(server.url)).toMatchObject({ cause: null, tool_count: 1 });
    });
    await fc.assert(property, { seed: 5, numRuns: 20 });
  });
});

test.each([
  ['over several data lines', 'data: {"jsonrpc":"2.0",\ndata: "error":{"code":1,"message":"no"}}\n\n'],
  ['after a priming event', 'id: 1\ndata: \n\ndata: {"jsonrpc":"2.0","error":{"code":1,"message":"no"}}\n\n'],
  ['in a batch', '[{"jsonrpc":"2.0","error":{"code":1,"message":"no"}}]'],
])('a refusal of the notification %s is red', async (_, body) => {
  const type = body.startsWith('[') ? 'application/json' : 'text/event-stream';
  const server = await scripted({ 'notifications/initialized': ({ send }) => send(200, body, type) });
  expect(await check(server.url)).toMatchObject({
    ok: false,
    gate: 2,
    cause: expect.stringContaining('error 1: no'),
  });
});

test.each(['ab\\/cd+ef==', 'ab/cd+ef\\u003d\\u003d', 'ab/cd\\u002Bef==', 'ab/cd+ef=='])(
  'a token that a refusal echoes as %s is masked',
  async (echo) => {
    keepSecret('ab/cd+ef==');
    const server = await scripted({ '*': ({ send }) => send(401, `{"bad":"${echo}"}`) });
    expect((await check(server.url)).cause).toContain('{"bad":"***"}');
  },
);

test('a token in the URL is masked when it is echoed decoded', async () => {
  const server = await scripted({ '*': ({ send }) => send(401, 'bad gh/ij+kl=') });
  expect((await check(`${server.url}?token=gh%2Fij%2Bkl%3D`)).cause).toContain('bad ***');
});

test.each([
  ['a message with no data field', (x) => x.stream(`${x.envelope({ result: {} })}\n`), /without "data:"/],
  [
    'the same, unended',
    (x) => x.send(200, x.envelope({ result: {} }), 'text/event-stream'),
    /without "data:"/,
  ],
  [
    'a wait past the time limit',
    (x) => x.send(200, 'id: 1\nretry: 900000\ndata: \n\n', 'text/event-stream'),
    /asks for 900 s/,
  ],
  [
    'an error with a long number',
    (x) => x.send(200, '{"jsonrpc":"2.0","error":{"code":1,"message":"m","data":9007199254740993}}'),
    /data: 9007199254740993/,
  ],
])('%s is named at once', async (_, handler, cause) => {
  expect((await check((await scripted({ 'tools/list': handler })).url)).cause).toMatch(cause);
});

test.each([
  [
    'a 202 whose body stays open',
    { 'notifications/initialized': (x) => x.response.writeHead(202).flushHeaders() },
  ],
  [
    'a gateway that forbids the probe',
    { 'server/discover': (x) => x.send(403, 'unknown method', 'text/plain') },
  ],
])('%s is green', async (_, script) => {
  expect((await check((await scripted(script)).url)).cause).toBeNull();
});
