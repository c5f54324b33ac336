import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { type Access, checkBind } from './access.js';
import { buildApp } from './http.js';
import { operationsWire } from './operations.js';
import { type Profile, profileOf } from './profile.js';
import { openService, type Service, type ServiceOptions } from './service.js';
import { standardWire } from './standard/wire.js';
import { submissionWire } from './submission-wire.js';

/** Room for a whole batch of a trainer's connections at once. */
const BACKLOG = 4096;
const LAST_ANSWERS_MS = 5000;

export interface ServerOptions extends ServiceOptions, Access {
  host: string;
  port: number;
  ors?: boolean;
  mcp?: boolean;
}

export interface Serving extends Profile {
  url: string;
  /** Null without `mcp`. */
  mcp_url: string | null;
  name: string;
  split: string;
  tasks: number;
  output: string;
  sandbox: string;
  loopback_only: boolean;
  token_required: boolean;
}

export interface Server extends Service {
  serving: Serving;
  /** Refuses new work, answers what was accepted, and frees everything. */
  stop(): Promise<void>;
}

async function listen(app: FastifyInstance, { host, port }: ServerOptions): Promise<string> {
  const bare = host.replace(/^\[(.*)\]$/, '$1');
  try {
    await app.listen({ host: bare, port, backlog: BACKLOG });
  } catch (error) {
    if (codeOf(error) === 'EADDRINUSE') {
      const message = `Port ${port} on ${host} is in use. Give another --port; 0 picks a free one.`;
      throw new TrvsError('SERVE_PORT_IN_USE', message, { host, port });
    }
    const message = `Cannot listen on ${host}, port ${port} (${codeOf(error) ?? messageOf(error)}). Check --host and --port.`;
    throw new TrvsError('SERVE_LISTEN_FAILED', message, { host, port }, { cause: error });
  }
  return `http://${isIPv6(bare) ? `[${bare}]` : bare}:${(app.server.address() as AddressInfo).port}`;
}

/** Gives the way to close the port: it lets the last answers leave, and waits for no idle connection. */
function closerOf(app: FastifyInstance): () => Promise<void> {
  // Node does not count a connection as idle before its first request.
  const sockets = new Set<Socket>();
  app.server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  const closeIdle = (): void => {
    app.server.closeIdleConnections();
    for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
  };
  return async () => {
    const idle = setInterval(closeIdle, 20);
    const slow = setTimeout(() => app.server.closeAllConnections(), LAST_ANSWERS_MS);
    await app.close();
    clearInterval(idle);
    clearTimeout(slow);
  };
}

/** Serves a package over HTTP. The socket is bound last, once everything else is known to work. */
export async function startServer(folder: string, options: ServerOptions): Promise<Server> {
  checkBind(options.host, options);
  const { adapter, telemetry } = await openService(folder, options);
  const { kernel } = adapter;
  const wires = options.ors ? [submissionWire(adapter), standardWire(adapter)] : [];
  if (options.mcp) wires.push((await import('./mcp/wire.js')).mcpWire({ adapter, telemetry }));
  const app = buildApp([...wires, operationsWire(adapter, telemetry, wires, options)], options, telemetry);
  const closePort = closerOf(app);
  // The port stays open while work drains, because a client whose pings fail abandons its call.
  const stop = (): Promise<void> => adapter.shutDown().finally(closePort);
  const url = await listen(app, options).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const serving: Serving = {
    url,
    mcp_url: options.mcp ? `${url}/mcp` : null,
    name: kernel.name,
    split: options.split ?? 'all',
    tasks: kernel.listTasks().length,
    output: options.output,
    sandbox: kernel.sandboxKind,
    loopback_only: !options.allowRemote,
    token_required: Boolean(options.token),
    ...profileOf(kernel),
  };
  return { adapter, telemetry, serving, stop };
}
