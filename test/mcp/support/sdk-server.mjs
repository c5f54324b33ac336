// A server built on the official SDK. Run as a program, it speaks stdio.
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

export function sdkServer() {
  const server = new McpServer({ name: 'adder', version: '1.0.0' });
  const definition = {
    inputSchema: z.object({ a: z.number(), b: z.number() }),
    outputSchema: z.object({ sum: z.number() }),
  };
  server.registerTool('add', definition, ({ a, b }) => ({
    content: [{ type: 'text', text: `${a + b}` }],
    structuredContent: { sum: a + b },
  }));
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(sdkServer, { legacy: process.argv[2] });
