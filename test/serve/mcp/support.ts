import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll } from 'vitest';
import { startServer } from '../../../src/serve/server.js';
import { CLI } from '../../support/cli.js';
import { scratch } from '../../support/files.js';

const stops = [];
afterAll(async () => {
  for (const stop of stops.reverse()) await stop();
});

/** A server in this process that speaks every wire. */
export async function serve(folder, options = {}) {
  const defaults = { host: '127.0.0.1', port: 0, ors: true, mcp: true, logLevel: 'silent' };
  const server = await startServer(folder, { ...defaults, output: scratch(), ...options });
  stops.push(server.stop);
  return server;
}

async function connect(era, transport) {
  const mode = era === 'modern' ? { pin: '2026-07-28' } : 'legacy';
  const client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
  await client.connect(transport);
  stops.push(() => client.close());
  return client;
}

/** The official client, over HTTP. */
export function httpClient(era, { serving }) {
  return connect(era, new StreamableHTTPClientTransport(new URL(serving.mcp_url)));
}

/** The official client, which starts the built CLI. */
export function stdioClient(era, folder, output) {
  const args = [CLI, 'serve', folder, '--mcp', '--output', output];
  return connect(
    era,
    new StdioClientTransport({ command: process.execPath, args, env: process.env, stderr: 'ignore' }),
  );
}

export function post(url, body, headers = {}) {
  return fetch(url, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...headers,
    },
    body: typeof body === 'string' ? body : JSON.stringify(body),
  });
}
