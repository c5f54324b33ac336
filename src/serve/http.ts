import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import PQueue from 'p-queue';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { formatSize, KiB, MiB } from '../core/sizes.js';
import { type Access, checkCaller, checkToken } from './access.js';
import { MAX_BODY_BYTES, parseBody, takeTurnIfOutsize } from './body.js';
import { publicError, statusOf } from './faults.js';
import { type Request, readBody, type Wire } from './route.js';
import type { Telemetry } from './telemetry.js';

const SMALL_BODY_BYTES = 64 * KiB;
const MAX_LARGE_UPLOADS = 64;
const HUGE_BODY_BYTES = 2 * MiB;
const MAX_HUGE_UPLOADS = 1;
const HUGE_TURN_MS = 3000;

interface RouteConfig {
  isPublic?: boolean;
  refuse?: Wire['refuse'];
}

const configOf = (request: FastifyRequest): RouteConfig => (request.routeOptions.config ?? {}) as RouteConfig;

/** Fastify's own refusals get codes like any other. */
function withCode(error: unknown): unknown {
  if (codeOf(error) === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return new TrvsError('ORS_BODY_TOO_LARGE', `A request may hold ${formatSize(MAX_BODY_BYTES)} at most.`);
  const { statusCode = 500 } = error as { statusCode?: number };
  return statusCode < 500 ? new TrvsError('ORS_BAD_REQUEST', `${messageOf(error).slice(0, 200)}.`) : error;
}

function sendError(error: TrvsError, request: FastifyRequest, reply: FastifyReply): void {
  const { status, body } = configOf(request).refuse?.(error) ?? { status: statusOf(error), body: { error } };
  if (status === 429 || status === 503) reply.header('retry-after', '1');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  // Closing on a client that is still sending would reset the connection before it reads this answer.
  if (status === 413) reply.removeHeader('connection');
  reply.code(status).type('application/json').send(body);
}

function refuseUnrouted(app: FastifyInstance, { url }: FastifyRequest, reply: FastifyReply): never {
  const allowed = (['GET', 'POST', 'DELETE'] as const).filter((method) => app.findRoute({ method, url }));
  if (allowed.length === 0)
    throw new TrvsError('ORS_NOT_FOUND', 'There is no such route. /openapi.json lists them.');
  reply.header('allow', allowed.join(', '));
  throw new TrvsError('ORS_METHOD_NOT_ALLOWED', `This route takes ${allowed.join(' or ')}.`);
}

/**
 * A body is held whole before the queue can count it, so large ones are read a few at a time. The rest wait in their
 * sockets. A huge one is copied several times on its way, and keeps its turn until it is answered, or for a while.
 */
function boundUploads(app: FastifyInstance): void {
  const large = new PQueue({ concurrency: MAX_LARGE_UPLOADS });
  const huge = new PQueue({ concurrency: MAX_HUGE_UPLOADS });
  app.addHook('preParsing', ({ headers, raw }, reply, _, done) => {
    const bytes = Number(headers['content-length'] ?? 0);
    if (!headers['transfer-encoding'] && bytes <= SMALL_BODY_BYTES) return done();
    const isHuge = bytes > HUGE_BODY_BYTES;
    void (isHuge ? huge : large).add(async () => {
      if (raw.destroyed) return;
      done();
      const answered = finished(reply.raw).catch(() => {});
      takeTurnIfOutsize(raw, answered);
      const turn = isHuge ? sleep(HUGE_TURN_MS, undefined, { ref: false }) : finished(raw);
      // A body that is refused unread may never end.
      await Promise.race([turn, answered]).catch(() => {});
    });
  });
}

function addWire(app: FastifyInstance, { routes, refuse }: Wire): void {
  for (const { method, paths, body, status = 200, isPublic, handle } of routes) {
    const handler = async (request: FastifyRequest, reply: FastifyReply): Promise<unknown> =>
      handle(body && readBody(body, request.body), request as Request, reply.code(status));
    for (const url of paths) app.route({ method, url, config: { isPublic, refuse }, handler });
  }
}

/** An HTTP server for these wires. Every route, those added later too, is behind the access checks. */
export function buildApp(wires: Wire[], access: Access, telemetry: Telemetry): FastifyInstance {
  const onError = (error: unknown, request: FastifyRequest, reply: FastifyReply): void =>
    sendError(publicError(withCode(error), telemetry), request, reply);
  const app = Fastify({
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: 300_000,
    return503OnClosing: false,
    frameworkErrors: onError,
    routerOptions: { ignoreTrailingSlash: true, ignoreDuplicateSlashes: true, maxParamLength: 1000 },
  });
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, async (_: FastifyRequest, bytes: Buffer) =>
    parseBody(bytes),
  );
  app.addHook('onRequest', (request, _, done) => {
    checkCaller(request.headers, access);
    if (access.token && !configOf(request).isPublic) checkToken(request.headers, access);
    done();
  });
  app.addHook('onResponse', (request, reply, done) => {
    telemetry.answered(request.method, request.routeOptions.url ?? 'unknown', reply.statusCode);
    // An idle connection holds on to its last request.
    request.body = undefined;
    done();
  });
  boundUploads(app);
  app.setErrorHandler(onError);
  app.setNotFoundHandler((request, reply) => refuseUnrouted(app, request, reply));
  for (const wire of wires) addWire(app, wire);
  return app;
}
