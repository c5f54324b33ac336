// Streamable HTTP. The SDK decides each request's era, and keeps no state between requests.
import { createMcpHandler, ProtocolErrorCode } from '@modelcontextprotocol/server';
import type { FastifyReply } from 'fastify';
import { statusOf } from '../faults.js';
import { type Request as RouteRequest, route, type Wire } from '../route.js';
import type { Service } from '../service.js';
import { serverFactory } from './factory.js';

function webRequest({ raw, method, url }: RouteRequest, reply: FastifyReply): Request {
  const hungUp = new AbortController();
  reply.raw.on('close', () => reply.raw.writableFinished || hungUp.abort());
  const headers = raw.headers as Record<string, string>;
  return new Request(`http://localhost${url}`, { method, headers, signal: hungUp.signal });
}

/** MCP allows no null id, and the SDK refuses with one. An error has its request's id, or none if that is unreadable. */
async function withoutNullId(response: Response, request: unknown): Promise<Response> {
  if (response.ok || !response.headers.get('content-type')?.startsWith('application/json')) return response;
  const message = (await response.json()) as { id?: unknown };
  const { id } = (request ?? {}) as { id?: unknown };
  const readable = typeof id === 'string' || Number.isInteger(id) ? id : undefined;
  const headers = new Headers(response.headers);
  headers.delete('content-length');
  return Response.json({ ...message, id: message.id ?? readable }, { status: response.status, headers });
}

export function mcpWire(service: Service): Wire {
  const onerror = ({ message }: Error): void =>
    service.telemetry.log.debug({ message }, 'MCP request refused');
  const handler = createMcpHandler(serverFactory(service), { onerror });
  return {
    name: 'Model Context Protocol',
    routes: [
      route({
        method: 'POST',
        paths: ['/mcp'],
        summary: 'One JSON-RPC message of MCP, of either protocol era',
        async handle(_, request, reply) {
          const response = await handler.fetch(webRequest(request, reply), { parsedBody: request.body });
          return withoutNullId(response, request.body);
        },
      }),
    ],
    refuse(error) {
      const { ParseError, InvalidRequest } = ProtocolErrorCode;
      const code = error.code === 'ORS_BAD_REQUEST' ? ParseError : InvalidRequest;
      const body = {
        jsonrpc: '2.0',
        error: { code, message: error.message, data: { code: error.code } },
      };
      return { status: statusOf(error), body };
    },
  };
}
