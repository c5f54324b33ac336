import { buffer } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { beforeEach, expect, test } from 'vitest';
import { observe } from '../../src/mcp/observe.js';
import { resolveTarget, urlTarget } from '../../src/mcp/target.js';
import { sdkServer } from './support/sdk-server.mjs';
import { ACCESS, listen, ownHome } from './support/server.js';

beforeEach(() => void ownHome());

async function serveSdk({ knowsProbe }) {
  const handler = createMcpHandler(sdkServer);
  return listen(async (request, response) => {
    const { method, headers } = request;
    if (!knowsProbe && headers['mcp-method']) return response.writeHead(400).end();
    const body = method === 'POST' ? await buffer(request) : undefined;
    const reply = await handler.fetch(new Request('http://127.0.0.1/mcp', { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
}

test.each([
  [{ kind: 'tool', name: 'add', arguments: { a: 2, b: 3 } }, { structuredContent: { sum: 5 } }],
  [{ kind: 'resource', name: 'note://by/me', arguments: {} }, { contents: [{ text: 'About me' }] }],
  [
    { kind: 'prompt', name: 'greet', arguments: { who: 'Zoë' } },
    { messages: [{ content: { text: 'Greet Zoë' } }] },
  ],
])("the official SDK's server gives %j one digest in both eras, and over stdio", async (call, result) => {
  const targets = [
    urlTarget(await serveSdk({ knowsProbe: true })),
    urlTarget(await serveSdk({ knowsProbe: false })),
    resolveTarget(undefined, [process.execPath, `${import.meta.dirname}/support/sdk-server.mjs`]),
  ];
  const calls = await Promise.all(targets.map((target) => observe(target, call, ACCESS)));

  expect(calls.map(({ verdict }) => verdict.cause ?? verdict.protocol)).toEqual([
    '2026-07-28',
    '2025-11-25',
    '2026-07-28',
  ]);
  expect(calls[0].observation.result).toMatchObject(result);
  expect(new Set(calls.map(({ observation }) => observation.receipt.result_digest)).size).toBe(1);
});
