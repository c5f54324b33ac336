import type { Issuer } from './issuer.js';
import { Protocol } from './protocol.js';
import type { Observer, ServerSettings } from './settings.js';
import {
  type Arrival,
  ENDPOINT_PATH,
  errorOf,
  type Json,
  type Message,
  RefusedRequest,
  type Reply,
  readMessage,
} from './wire.js';

export function refusalReply(
  request: Message,
  { status, code, message, reason, data }: RefusedRequest,
): Reply {
  return { status, message: errorOf(request, code, message, { reason, ...data }) };
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function subjectOf({ verb = 'POST' }: Arrival, request: Message): string {
  if (verb !== 'POST') return ENDPOINT_PATH;
  return request.method ?? (request.defect ? '(malformed)' : '(response)');
}

/** The healthy server with its twist laid over it. Both transports hand it what arrives. */
export class Endpoint {
  readonly #protocol: Protocol;
  readonly #awaitedAnswers = new Map<Message['id'], (value: unknown) => void>();
  #strikes = 0;

  constructor(
    private readonly settings: ServerSettings,
    private readonly observe: Observer,
    issuer?: Issuer,
  ) {
    this.#protocol = new Protocol(settings, issuer);
  }

  receive(arrival: Arrival): Reply {
    const request = readMessage(arrival.text);
    const { healthy, refusal } = this.#serve(arrival, request);
    if (!refusal && request.method === undefined) this.#awaitedAnswers.get(request.id)?.(request);
    const twisted = this.#twist(arrival, request, healthy, refusal !== undefined);
    const reply = twisted ? { ...twisted, headers: { ...healthy.headers, ...twisted.headers } } : healthy;
    const isSilent = reply.ending === 'never' && !reply.pieces;
    this.observe({
      verb: arrival.verb,
      subject: subjectOf(arrival, request),
      tool: textOf(request.params.name),
      cursor: textOf(request.params.cursor),
      status: arrival.verb && !isSilent ? (reply.status ?? 200) : undefined,
      refusal: twisted ? undefined : refusal?.message,
      struck: twisted !== undefined,
    });
    return reply;
  }

  #serve(arrival: Arrival, request: Message): { healthy: Reply; refusal?: RefusedRequest } {
    try {
      return { healthy: this.#protocol.serve(arrival, request) };
    } catch (error) {
      if (!(error instanceof RefusedRequest)) throw error;
      return { healthy: refusalReply(request, error), refusal: error };
    }
  }

  #twist({ headers }: Arrival, request: Message, healthy: Reply, refused: boolean): Reply | undefined {
    const { twist } = this.settings;
    if (!twist || request.method === undefined) return undefined;
    if (twist.at !== 'any' && (refused || !twist.at.includes(request.method))) return undefined;
    const response = healthy.message ?? {};
    const reply = twist.reply({
      request,
      headers: headers ?? {},
      response,
      result: (response.result ?? {}) as Json,
      strikes: this.#strikes,
      endSession: () => this.#protocol.endSession(headers),
      answerTo: (id) => new Promise((resolve) => this.#awaitedAnswers.set(id, resolve)),
    });
    if (reply) this.#strikes++;
    return reply;
  }
}
