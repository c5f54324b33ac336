import type { EventSourceMessage } from 'eventsource-parser';
import { excerpt, Fault } from '../fault.js';
import { answerAmong, EventStream } from './event-stream.js';
import { HttpWire } from './http.js';
import { mediaTypeOf } from './http-request.js';
import type { Answer, Outgoing } from './wire.js';

/** The HTTP+SSE transport of 2024-11-05: one stream brings every answer, and first names where to post. */
export class OldSseWire extends HttpWire {
  private readonly stream = new EventStream('the event stream', this.client.trace);
  private batches?: AsyncGenerator<EventSourceMessage[]>;

  override get hasSession(): boolean {
    return this.batches !== undefined;
  }

  override async request(message: Outgoing): Promise<Answer> {
    if (!this.batches) await this.openStream();
    await this.tell(message);
    for (;;) {
      const answer = answerAmong(await this.nextEvents(), message, this.onAside);
      if (answer) return answer;
    }
  }

  private async openStream(): Promise<void> {
    this.waitingFor = 'the GET of an event stream';
    const response = await this.accepted(this.waitingFor, () =>
      this.send('GET', { accept: 'text/event-stream' }),
    );
    if (mediaTypeOf(response) !== 'text/event-stream') {
      throw new Fault('protocol', 'the server refuses a POST of initialize, and a GET gives no event stream');
    }
    this.batches = this.stream.read(response);
    let first: EventSourceMessage | undefined;
    while (!first) [first] = await this.nextEvents();
    const endpoint = first.event === 'endpoint' ? URL.parse(first.data, this.url.href) : null;
    if (endpoint?.origin !== this.url.origin) {
      throw new Fault(
        'protocol',
        `the stream's first event names no endpoint at its origin: ${excerpt(first.data)}`,
      );
    }
    this.url = endpoint;
  }

  private async nextEvents(): Promise<EventSourceMessage[]> {
    const next = await this.batches?.next();
    if (!next || next.done) throw this.stream.ending;
    return next.value;
  }
}
