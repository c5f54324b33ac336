import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, TrvsError } from '../../core/errors.js';
import { decodeText } from '../../core/text.js';
import { Endpoint, refusalReply } from './endpoint.js';
import { Issuer } from './issuer.js';
import { writePieces } from './pieces.js';
import type { Observer, ServerSettings } from './settings.js';
import { ENDPOINT_PATH, eventOf, RefusedRequest, type Reply } from './wire.js';

interface HttpServer {
  url: string;
  close(): void;
}

const HOST = '127.0.0.1';
const BODY_LIMIT = 8 * 2 ** 20;
const TOO_LARGE = new RefusedRequest('size', 413, 'The body is larger than 8 MiB.');

/** Undefined when the body is past the limit. */
async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= BODY_LIMIT) chunks.push(chunk);
  }
  return size > BODY_LIMIT ? undefined : decodeText(Buffer.concat(chunks));
}

async function send(response: ServerResponse, reply: Reply, sse = false): Promise<void> {
  const { status = 200, headers, message, pieces, ending } = reply;
  if (message) {
    const streamed = sse && status === 200;
    response.writeHead(status, {
      'content-type': streamed ? 'text/event-stream' : 'application/json',
      ...headers,
    });
    response.end(streamed ? eventOf(message) : JSON.stringify(message));
    return;
  }
  // Headers leave with the first piece, so a reply with no piece and no end is total silence.
  response.writeHead(status, headers);
  await writePieces(response, pieces);
  if (ending === 'cut') response.destroy();
  else if (ending !== 'never') response.end();
}

function withChallenge(reply: Reply, origin: string, { oauth }: ServerSettings): Reply {
  if (reply.status !== 401) return reply;
  const pointer = oauth?.advertised ? `, resource_metadata="${origin}${oauth.advertised}"` : '';
  return {
    ...reply,
    headers: { 'www-authenticate': `Bearer realm="trvs-tunnel"${pointer}`, ...reply.headers },
  };
}

function replier(settings: ServerSettings, observe: Observer): (request: IncomingMessage) => Promise<Reply> {
  const issuer = settings.oauth?.issuer && new Issuer(settings.oauth.issuer);
  const endpoint = new Endpoint(settings, observe, issuer);
  return async (request) => {
    const { method: verb, headers, socket } = request;
    const origin = `http://${HOST}:${socket.localPort}`;
    const path = (request.url ?? '').replace(/\?.*/, '');
    const text = await readBody(request);
    if (text === undefined) {
      observe({ verb, subject: path, status: TOO_LARGE.status, refusal: TOO_LARGE.message, struck: false });
      return refusalReply({ params: {} }, TOO_LARGE);
    }
    if (path === ENDPOINT_PATH)
      return withChallenge(endpoint.receive({ text, verb, headers }), origin, settings);
    const { reply, ...served } =
      issuer?.serve({ url: new URL(request.url ?? '', origin), headers, text }) ?? {};
    if (reply) {
      observe({ verb, subject: path, status: reply.status, struck: false, ...served });
      return reply;
    }
    const document = settings.oauth?.documents(origin)[path];
    const status = document ? 200 : 404;
    observe({ verb, subject: path, status, struck: path === settings.oauth?.decisive });
    return { status, message: document, headers: { 'content-type': 'application/json' } };
  };
}

/** Serves on loopback only. Port 0 takes a free one. */
export async function serveHttp(settings: ServerSettings, observe: Observer, port = 0): Promise<HttpServer> {
  const replyTo = replier(settings, observe);
  const server = http.createServer((request, response) => {
    replyTo(request)
      .then((reply) => send(response, reply, settings.sse && !settings.oauth))
      .catch(() => response.destroy());
  });
  try {
    await once(server.listen(port, HOST), 'listening');
  } catch (error) {
    const problem = `Cannot listen on port ${port}: ${messageOf(error)}. Give another --port, or 0 for a free one.`;
    throw new TrvsError('TUNNEL_PORT_UNAVAILABLE', problem, { port }, { cause: error });
  }
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}${ENDPOINT_PATH}`,
    close: () => server.close().closeAllConnections(),
  };
}
