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
        handle: (_, request, reply) =>
          handler.fetch(webRequest(request, reply), { parsedBody: request.body }),
      }),
    ],
    refuse(error) {
      const { ParseError, InvalidRequest } = ProtocolErrorCode;
      const code = error.code === 'ORS_BAD_REQUEST' ? ParseError : InvalidRequest;
      const body = {
        jsonrpc: '2.0',
        id: null,
        error: { code, message: error.message, data: { code: error.code } },
      };
      return { status: statusOf(error), body };
    },
  };
}
