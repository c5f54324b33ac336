import type { IncomingMessage } from 'node:http';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { Fault } from '../fault.js';
import { chunksOf } from './http-request.js';
import type { Trace } from './trace.js';
import { utf8Decoder } from './wire.js';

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
    // The parser holds back a last CR, in case an LF follows.
    if (tail.endsWith('\r')) parser.feed('\n');
    yield events;
    const isWhole = tail === '' || /(\n\r?\n|\r\r)$/.test(tail);
    const how = isWhole
      ? 'ended without a response'
      : 'was cut in the middle of an event, before the response';
    this.ending = new Fault('protocol', `${this.what} ${how}`);
  }

  private note(event: EventSourceMessage, events: EventSourceMessage[]): void {
    this.lastEventId = event.id || this.lastEventId;
    if (!event.data.trim()) return;
    this.trace?.(`< ${event.event ?? 'message'}: ${event.data}`);
    events.push(event);
  }
}
