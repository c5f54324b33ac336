import type { IncomingMessage } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import type { Trace } from '../access.js';
import { excerpt, Fault } from '../fault.js';
import { chunksOf } from './http-request.js';
import { type Answer, matchAnswer, type Outgoing, readMessage, utf8Decoder, type Wire } from './wire.js';

/** One logical stream of server-sent events, which may run over several HTTP responses. */
export class EventStream {
  lastEventId?: string;
  retryMilliseconds = 0;
  /** Why the last response ran out. */
  ending?: Fault;

  constructor(
    private readonly what: string,
    private readonly trace?: Trace,
  ) {}

  /** Yields the events that hold data, as they arrive together. */
  async *read(response: IncomingMessage): AsyncGenerator<EventSourceMessage[]> {
    const events: EventSourceMessage[] = [];
    const decode = utf8Decoder(this.what);
    const parser = createParser({
      onEvent: (event) => this.note(event, events),
      onError: ({ line = '' }) => this.assertNoBareMessage(line),
      onRetry: (milliseconds) => {
        this.retryMilliseconds = milliseconds;
      },
    });
    let tail = '';
    try {
      for await (const chunk of chunksOf(response, this.what)) {
        const text = decode(chunk);
        tail = (tail + text.slice(-4)).slice(-4);
        parser.feed(text);
        yield events.splice(0);
      }
    } catch (error) {
      if (!(error instanceof Fault) || error.layer !== 'connection') throw error;
      this.ending = error;
      return;
    }
    // The parser holds back a last line that has no end, and a last CR in case an LF follows.
    if (tail !== '' && !tail.endsWith('\n')) parser.feed('\n');
    yield events;
    const isWhole = tail === '' || /(\n\r?\n|\r\r)$/.test(tail);
    const how = isWhole
      ? 'ended without a response'
      : 'was cut in the middle of an event, before the response';
    this.ending = new Fault('protocol', `${this.what} ${how}`);
  }

  /** A stream may have unknown fields, but a message among them will never be read. */
  private assertNoBareMessage(line: string): void {
    if (!line.startsWith('{') || !line.includes('"jsonrpc"')) return;
    throw new Fault('protocol', `${this.what} has a message without "data:" before it: ${excerpt(line)}`);
  }

  private note(event: EventSourceMessage, events: EventSourceMessage[]): void {
    this.lastEventId = event.id || this.lastEventId;
    if (!event.data.trim()) return;
    this.trace?.(`< ${event.event ?? 'message'}: ${event.data}`);
    events.push(event);
  }
}

/** The answer to a request, if it is among these events. What else the server says goes to `onAside`. */
export function answerAmong(
  events: EventSourceMessage[],
  request: Outgoing,
  onAside: Wire['onAside'],
): Answer | undefined {
  let answer: Answer | undefined;
  for (const { event = 'message', data } of events) {
    if (event === 'error') throw new Fault('protocol', `the stream sent an error event: ${excerpt(data)}`);
    if (event !== 'message') {
      if (!/"jsonrpc"/.test(data) || !/"(result|error)"/.test(data)) continue;
      throw new Fault(
        'protocol',
        `a response came in an event named ${excerpt(event)}, which clients do not read`,
      );
    }
    const message = readMessage(data, `an event in the stream for ${request.method}`);
    if (message.kind === 'aside') onAside(message.message);
    else if (answer) throw new Fault('protocol', `${request.method} got two responses`);
    else answer = matchAnswer(message, request);
  }
  return answer;
}
