// A whole `trvs mcp tools` process against the Inspector's CLI, on the same server.
// TRVS_BENCH_INSPECTOR names the Inspector's `mcp-inspector` program.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { createMcpHandler, McpServer, Server } from '@modelcontextprotocol/server';
import { CLI, interleaved, type Row } from '../measure.js';

// The SDK makes a server for each request. With many tools that is much of both clients' time,
// so the last row has a server that keeps its list.
const SIZES = [
  { tools: 10, rounds: 15, keepsList: false },
  { tools: 2000, rounds: 15, keepsList: false },
  { tools: 2000, rounds: 15, keepsList: true },
];

function sdkServer(count: number): McpServer {
  const server = new McpServer({ name: 'bench', version: '1' });
  for (let index = 0; index < count; index++) {
    server.registerTool(`tool-${index}`, { description: `Does thing ${index}.` }, () => ({ content: [] }));
  }
  return server;
}

function listKeeper(count: number): () => Server {
  const tools = Array.from({ length: count }, (_, index) => ({
    name: `tool-${index}`,
    description: `Does thing ${index}.`,
    inputSchema: { type: 'object' as const, properties: {} },
  }));
  return () => {
    const server = new Server({ name: 'bench', version: '1' }, { capabilities: { tools: {} } });
    server.setRequestHandler('tools/list', () => ({ tools }));
    return server;
  };
}

async function serve(count: number, keepsList: boolean): Promise<{ url: string; close: () => void }> {
  const handler = createMcpHandler(keepsList ? listKeeper(count) : () => sdkServer(count));
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    if (method !== 'POST') return void response.writeHead(405).end();
    const init = { method, headers: headers as Record<string, string>, body: await buffer(request) };
    const reply = await handler.fetch(new Request('http://127.0.0.1/mcp', init));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  return { url, close: () => server.close().closeAllConnections() };
}

async function compare({ tools, rounds, keepsList }: (typeof SIZES)[number], home: string): Promise<Row> {
  const { url, close } = await serve(tools, keepsList);
  const inspector = process.env.TRVS_BENCH_INSPECTOR;
  const env = { PATH: process.env.PATH, HOME: home };
  const node = (...args: string[]) =>
    promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 });
  const listing =
    (...args: string[]) =>
    async (): Promise<void> => {
      const { stdout } = await node(...args);
      if (!stdout.includes(`tool-${tools - 1}`)) throw new Error(`${args[0]} did not list every tool`);
    };
  const jobs = [() => node('-e', '0'), listing(CLI, 'mcp', 'tools', url, '--json')];
  if (inspector) jobs.push(listing(inspector, '--cli', url, '--transport', 'http', '--method', 'tools/list'));
  const [bare, ours, theirs] = await interleaved(rounds, jobs).finally(close);

  const own = `${(ours / bare).toFixed(1)}× node -e 0`;
  const measure = `mcp tools, ${tools} tools${keepsList ? ' in a kept list' : ''}, whole process`;
  if (!inspector)
    return { measure, result: `${own}; set TRVS_BENCH_INSPECTOR to compare with the Inspector` };
  const times = `${ours.toFixed(0)} ms against ${theirs.toFixed(0)} ms`;
  const result = `${(theirs / ours).toFixed(1)}× faster than the Inspector's CLI (${times}); ${own}`;
  return { measure, result, target: '4× faster', met: theirs / ours >= 4 };
}

export async function measure(scratch: string): Promise<Row[]> {
  const rows: Row[] = [];
  for (const size of SIZES) rows.push(await compare(size, scratch));
  return rows;
}
