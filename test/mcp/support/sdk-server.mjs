// A server built on the official SDK. Run as a program, it speaks stdio.
import { McpServer, ResourceTemplate } from '@modelcontextprotocol/server';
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
  server.registerResource('logo', 'art://logo', { mimeType: 'image/png' }, ({ href }) => ({
    contents: [{ uri: href, mimeType: 'image/png', blob: 'iVBORw0KGgo=' }],
  }));
  server.registerResource('note', new ResourceTemplate('note://by/{name}', {}), {}, ({ href }, { name }) => ({
    contents: [{ uri: href, text: `About ${name}` }],
  }));
  server.registerPrompt('greet', { argsSchema: z.object({ who: z.string() }) }, ({ who }) => ({
    messages: [{ role: 'user', content: { type: 'text', text: `Greet ${who}` } }],
  }));
  return server;
}

if (process.argv[1] === import.meta.filename) serveStdio(sdkServer, { legacy: process.argv[2] });
