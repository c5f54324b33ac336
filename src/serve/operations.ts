import { type Access, hasToken } from './access.js';
import type { Adapter } from './adapter.js';
import { openApiDocument } from './openapi.js';
import { route, type Wire } from './route.js';
import type { Telemetry } from './telemetry.js';

/** The routes for whoever runs the server. `others` are the wires that the OpenAPI document also describes. */
export function operationsWire(
  adapter: Adapter,
  { registry }: Telemetry,
  others: Wire[],
  access: Access,
): Wire {
  const wire: Wire = {
    name: 'Operations',
    routes: [
      route({
        method: 'GET',
        paths: ['/health'],
        summary: 'Whether the server gives rewards, and if not, why',
        isPublic: true,
        handle(_, { headers }, reply) {
          const causes = adapter.health.causes();
          if (!adapter.workload.draining && causes.length === 0) return { status: 'ok' };
          reply.code(503);
          if (adapter.workload.draining) return { status: 'draining' };
          const isTrusted = hasToken(headers, access);
          return {
            status: 'failing',
            causes: causes.map(({ tasks, ...cause }) => (isTrusted ? { ...cause, tasks } : cause)),
          };
        },
      }),
      route({
        method: 'GET',
        paths: ['/metrics'],
        summary: 'Prometheus metrics',
        mediaType: 'text/plain',
        handle(_, __, reply) {
          reply.type(registry.contentType);
          return registry.metrics();
        },
      }),
      route({
        method: 'GET',
        paths: ['/openapi.json'],
        summary: 'This document',
        handle: () => openApiDocument([...others, wire], adapter.kernel.tools()),
      }),
    ],
  };
  return wire;
}
