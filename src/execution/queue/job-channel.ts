import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import {
  decode,
  KEY_LIFE_MS,
  KEY_PREFIX,
  orderKey,
  type Reply,
  repliesKey,
  replySchema,
} from './messages.js';
import type { QueueServer } from './server.js';

const BLOCK_SECONDS = 5;
const RETRY_MS = 1000;

/** A front's dealings with Redis: orders go out through BullMQ, and replies come back on a list of its own. */
export class JobChannel {
  private readonly queue: Queue;
  private isClosed = false;

  constructor(
    private readonly server: QueueServer,
    queueName: string,
    private readonly front: string,
  ) {
    this.queue = new Queue(queueName, {
      connection: server.commands,
      prefix: KEY_PREFIX,
      skipMetasUpdate: true,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
    }).on('error', () => {});
  }

  ready(): Promise<unknown> {
    return this.queue.waitUntilReady();
  }

  /** Sending an id that is still queued or running only puts its order back. */
  async send(id: string, order: Buffer, failedOn: string[]): Promise<void> {
    await Promise.all([
      this.server.commands.set(orderKey(id), order, 'PX', KEY_LIFE_MS),
      this.queue.add('test', { front: this.front, failedOn }, { jobId: id }),
    ]);
  }

  /** A worker skips a job whose order is gone. */
  forget(id: string): void {
    this.server.commands.unlink(orderKey(id)).catch(() => {});
  }

  withdraw(id: string): void {
    this.forget(id);
    this.queue.remove(id).catch(() => {});
  }

  /** Keeps these jobs' orders alive, and returns the ids that Redis no longer holds whole. */
  async renew(ids: string[]): Promise<Set<string>> {
    const { commands } = this.server;
    const isHeld = async (id: string): Promise<boolean> => {
      const found = [commands.pexpire(orderKey(id), KEY_LIFE_MS), commands.exists(this.queue.toKey(id))];
      return (await Promise.all(found)).every(Boolean);
    };
    const [held] = await Promise.all([Promise.all(ids.map(isHeld)), this.tidy()]);
    return new Set(ids.filter((_, index) => !held[index]));
  }

  async receive(onReply: (reply: Reply) => void, onProblem: (problem: string) => void): Promise<void> {
    const connection = this.server.connect();
    while (!this.isClosed) {
      try {
        const popped = await connection.blpopBuffer(repliesKey(this.front), BLOCK_SECONDS);
        if (popped) onReply(await decode(popped[1], replySchema));
      } catch (error) {
        if (this.isClosed) return;
        onProblem(`A reply could not be read: ${this.server.describe(error)}.`);
        await sleep(RETRY_MS);
      }
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.race([this.tidy().catch(() => {}), sleep(RETRY_MS, undefined, { ref: false })]);
    await this.queue.close();
    this.server.close();
  }

  /** BullMQ keeps a log of events that nobody reads here, and a few counters that would stay for ever. */
  private tidy(): Promise<unknown> {
    const { commands } = this.server;
    return Promise.all([
      commands.unlink(this.queue.toKey('events')),
      ...['meta', 'id', 'marker'].map((name) => commands.pexpire(this.queue.toKey(name), KEY_LIFE_MS)),
    ]);
  }
}
