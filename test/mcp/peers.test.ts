import { buffer } from 'node:stream/consumers';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { beforeEach, expect, test } from 'vitest';
import { observe } from '../../src/mcp/observe.js';
import { resolveTarget, urlTarget } from '../../src/mcp/target.js';
import { sdkServer } from './support/sdk-server.mjs';
import { ACCESS, listen, ownHome } from './support/server.js';

beforeEach(() => void ownHome());

const ADD = { kind: 'tool', name: 'add', arguments: { a: 2, b: 3 } };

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

test("the official SDK's server gives one digest in both eras, and over stdio", async () => {
  const targets = [
    urlTarget(await serveSdk({ knowsProbe: true })),
    urlTarget(await serveSdk({ knowsProbe: false })),
    resolveTarget(undefined, [process.execPath, `${import.meta.dirname}/support/sdk-server.mjs`]),
  ];
  const calls = await Promise.all(targets.map((target) => observe(target, ADD, ACCESS)));

  expect(calls.map(({ verdict }) => verdict.cause ?? verdict.protocol)).toEqual([
    '2026-07-28',
    '2025-11-25',
    '2026-07-28',
  ]);
  expect(calls[0].observation.result.structuredContent).toEqual({ sum: 5 });
  expect(new Set(calls.map(({ observation }) => observation.receipt.result_digest)).size).toBe(1);
});
