import type { IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trace } from '../access.js';
import type { Credential } from '../credentials.js';
import { type JsonObject, stringifyExact } from '../exact-json.js';
import { excerpt, Fault } from '../fault.js';
import { answerAmong, EventStream } from './event-stream.js';
import { describeBody, errorIn, refusalFault } from './http-refusal.js';
import { chunksOf, HttpClient, mediaTypeOf, readBriefly } from './http-request.js';
import {
  type Answer,
  isUnknownMethod,
  matchAnswer,
  type Outgoing,
  readMessage,
  utf8Decoder,
  VERSION_KEY,
  type Wire,
} from './wire.js';

const MOST_REDIRECTS = 5;
const GOODBYE_MILLISECONDS = 1000;
const JSON_HEADERS = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };

/** The headers that repeat a stateless request's version, method and subject, for gateways. */
function routingHeaders({ method = '', params }: Outgoing): Record<string, string> {
  const version = (params?._meta as JsonObject | undefined)?.[VERSION_KEY];
  if (typeof version !== 'string') return {};
  const headers = { 'mcp-protocol-version': version, 'mcp-method': method };
  const subject = method === 'resources/read' ? params?.uri : params?.name;
  if (typeof subject !== 'string') return headers;
  const isPlain = /^(?! |=\?base64\?)[ -~]+(?<! )$/.test(subject);
  const name = isPlain ? subject : `=?base64?${Buffer.from(subject).toString('base64')}?=`;
  return { ...headers, 'mcp-name': name };
}

function isStateless(message: Outgoing): boolean {
  return 'mcp-method' in routingHeaders(message);
}

/** Streamable HTTP, in both eras. */
export class HttpWire implements Wire {
  onAside: Wire['onAside'] = () => {};
  protocol?: string;
  protected readonly client: HttpClient;
  private readonly closing = new AbortController();
  private sessionId?: string;
  protected waitingFor = '';
  private unanswered = 0;

  constructor(
    protected url: URL,
    private readonly credential: Credential,
    private readonly timeout: number,
    trace?: Trace,
  ) {
    this.client = new HttpClient(trace);
  }

  get hasSession(): boolean {
    return this.sessionId !== undefined;
  }

  get isRemote(): boolean {
    return this.client.isRemote;
  }

  async request(message: Outgoing, headers: Record<string, string> = {}): Promise<Answer> {
    this.waitingFor = message.method ?? '';
    const response = await this.post(message, { ...headers, ...routingHeaders(message) });
    try {
      if (message.method === 'initialize') this.openSession(response);
      return matchAnswer(await this.readAnswer(response, message), message);
    } finally {
      release(response);
    }
  }

  async tell(message: Outgoing): Promise<void> {
    if (message.method) this.waitingFor = message.method;
    const response = await this.post(message, {});
    // A stream or a 202 may stay open for ever. Any other body is awaited, since it may hold a refusal.
    const mayStayOpen = response.statusCode === 202 || mediaTypeOf(response) === 'text/event-stream';
    const body = await (mayStayOpen
      ? this.readBriefly(response)
      : this.readText(response, `the reply to ${message.method ?? 'our response'}`));
    if (errorIn(body) === undefined) return;
    const cause = `was refused under HTTP ${response.statusCode} with ${describeBody(body)}`;
    throw new Fault('protocol', `${message.method ?? 'our response'} ${cause}`);
  }

  silence(seconds: number): Fault {
    return this.client.silence(seconds, this.waitingFor);
  }

  async close(cancellation?: Outgoing): Promise<void> {
    this.closing.abort();
    // These are a courtesy: a server may refuse them, and no verdict rests on them.
    const goodbye = this.sayGoodbye(cancellation).catch(() => {});
    await Promise.race([goodbye, sleep(GOODBYE_MILLISECONDS, undefined, { ref: false })]);
    this.client.close();
  }

  private async sayGoodbye(cancellation?: Outgoing): Promise<void> {
    // In the stateless era, closing the request's connection is its cancellation.
    if (cancellation && !isStateless(cancellation))
      await this.send('POST', JSON_HEADERS, stringifyExact(cancellation));
    else if (this.unanswered > 0) return;
    if (this.sessionId) await this.send('DELETE', {});
  }

  private post(message: Outgoing, headers: Record<string, string>): Promise<IncomingMessage> {
    return this.accepted(message.method ?? 'our response', () =>
      this.send('POST', { ...JSON_HEADERS, ...headers }, stringifyExact(message)),
    );
  }

  /** Follows redirects within the origin, renews a refused token once, and throws on any other refusal. */
  protected async accepted(what: string, send: () => Promise<IncomingMessage>): Promise<IncomingMessage> {
    let renewed = false;
    for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
      const response = await send();
      const status = response.statusCode ?? 0;
      if (status < 300) return response;
      const body = await this.readBriefly(response);
      const next = URL.parse(response.headers.location ?? 'about:', this.url.href);
      if ((status === 307 || status === 308) && next?.origin === this.url.origin) this.url = next;
      else if (status === 401 && !renewed && (await this.credential.renew?.())) renewed = true;
      else {
        const fault = refusalFault(response, { what, body, credential: this.credential.source });
        if (status === 404 && this.sessionId && !isUnknownMethod(fault)) {
          fault.facts.retry = 'session-expired';
          this.sessionId = undefined;
        }
        throw fault;
      }
    }
    throw new Fault('http', `redirect loop: ${what} was redirected more than ${MOST_REDIRECTS} times`);
  }

  protected async send(method: string, own: Record<string, string>, body?: string): Promise<IncomingMessage> {
    const headers = {
      ...(this.sessionId && { 'mcp-session-id': this.sessionId }),
      ...(this.protocol && { 'mcp-protocol-version': this.protocol }),
      ...own,
    };
    const privateHeaders = this.credential.headers;
    const mayRepeat = this.waitingFor !== 'tools/call';
    this.unanswered++;
    try {
      return await this.client.send({ method, url: this.url, headers, privateHeaders, body, mayRepeat });
    } finally {
      this.unanswered--;
    }
  }

  private openSession(response: IncomingMessage): void {
    const id = response.headers['mcp-session-id'] as string | undefined;
    if (id && !/^[!-~]+$/.test(id)) {
      throw new Fault('protocol', `the session id holds more than visible ASCII: ${excerpt(id)}`);
    }
    this.sessionId = id || undefined;
  }

  private async readBriefly(response: IncomingMessage): Promise<string> {
    const body = await readBriefly(response);
    if (body) this.client.trace?.(`< ${body}`);
    return body;
  }

  private async readText(response: IncomingMessage, what: string): Promise<string> {
    const decode = utf8Decoder(what);
    let text = '';
    for await (const chunk of chunksOf(response, what)) text += decode(chunk);
    if (text) this.client.trace?.(`< ${text}`);
    return text + decode();
  }

  private async readAnswer(response: IncomingMessage, request: Outgoing): Promise<Answer> {
    const { statusCode: status } = response;
    const what = `the reply to ${request.method}`;
    if (status === 202 || status === 204) {
      throw new Fault(
        'protocol',
        `${what} is HTTP ${status} with no response, which only a notification may get`,
      );
    }
    const type = mediaTypeOf(response);
    if (type === 'text/event-stream') return this.readStream(response, request);
    if (type !== 'application/json') {
      const found = `HTTP ${status} with content type ${excerpt(type) || 'missing'}`;
      const body = excerpt(await this.readBriefly(response));
      throw new Fault('protocol', `${what} is ${found}, not JSON or an event stream${body && `: ${body}`}`);
    }
    const text = await this.readText(response, what);
    const message = readMessage(text, what);
    if (message.kind !== 'aside') return message;
    throw new Fault('protocol', `${what} is a request or notification, not a response: ${excerpt(text)}`);
  }

  private async readStream(first: IncomingMessage, request: Outgoing): Promise<Answer> {
    const stream = new EventStream(`the event stream for ${request.method}`, this.client.trace);
    // Only the session era lets a server close a stream early and have the client come back.
    const mayResume = !isStateless(request);
    for (let response = first, idle = 0; ; response = await this.resume(stream)) {
      const before = stream.lastEventId;
      const answer = await this.answerIn(stream, response, request).finally(() => release(response));
      if (answer) return answer;
      idle = stream.lastEventId === before ? idle + 1 : 0;
      if (!mayResume || !stream.lastEventId || idle > 2) throw stream.ending;
    }
  }

  private async answerIn(
    stream: EventStream,
    response: IncomingMessage,
    request: Outgoing,
  ): Promise<Answer | undefined> {
    for await (const events of stream.read(response)) {
      const answer = answerAmong(events, request, this.onAside);
      if (answer) return answer;
    }
    return undefined;
  }

  private async resume(stream: EventStream): Promise<IncomingMessage> {
    const { ending, lastEventId = '' } = stream;
    if (stream.retryMilliseconds >= this.timeout * 1000) {
      const wait = `the server asks for ${stream.retryMilliseconds / 1000} s before resuming it, which is past the time limit`;
      throw new Fault(ending?.layer ?? 'protocol', `${ending?.message}, and ${wait}`);
    }
    await sleep(stream.retryMilliseconds, undefined, { signal: this.closing.signal });
    const headers = { accept: 'text/event-stream', 'last-event-id': lastEventId };
    // Whatever goes wrong here, the request has been taken, so it must not be sent again.
    const response = await this.send('GET', headers).catch(() => undefined);
    if (response?.statusCode === 200 && mediaTypeOf(response) === 'text/event-stream') return response;
    const outcome = response ? `got HTTP ${response.statusCode}` : 'failed';
    throw new Fault(ending?.layer ?? 'protocol', `${ending?.message}, and resuming it ${outcome}`);
  }
}

/** Gives a response a moment to end, so that its connection can serve the next request. */
function release(response: IncomingMessage): void {
  response.on('error', () => {}).resume();
  if (!response.complete) setTimeout(() => response.complete || response.destroy(), 100).unref();
}
