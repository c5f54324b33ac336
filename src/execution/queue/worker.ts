import { setTimeout as sleep } from 'node:timers/promises';
import { type Job as Ticket, Worker } from 'bullmq';
import { TrvsError, toTrvsError } from '../../core/errors.js';
import { printableLine } from '../../core/text.js';
import type { TestCapacity } from '../executor.js';
import {
  decode,
  encode,
  KEY_LIFE_MS,
  KEY_PREFIX,
  type Order,
  type OrderResult,
  orderKey,
  orderSchema,
  repliesKey,
  ticketSchema,
} from './messages.js';
import { QueuePeers } from './peers.js';
import { type Profile, queueNameOf } from './profile.js';
import type { QueueServer } from './server.js';

// A dead worker's job moves on within seconds. Moving a live worker's job by mistake costs one more run.
const LOCK_MS = 5000;
const CHECK_MS = 1000;
const MAX_STALLS = 5;
const REPORT_GAP_MS = 30_000;
// Or a broken worker, which fails faster than the others succeed, would take most of the jobs.
const REST_AFTER_FAULT_MS = 1000;

export interface WorkerOptions {
  profile: Profile;
  executor: Pick<TestCapacity, 'load' | 'noteStopSignal'>;
  jobs: number;
  /** Rejects for a fault of this host's, and the front then tries another worker. */
  carryOut(order: Order): Promise<OrderResult>;
  onNotice(message: string): void;
}

/** Takes jobs from the queue of its profile, and has them run here. */
export class QueueWorker {
  readonly counts = { completed: 0, faults: 0 };
  private readonly peers: QueuePeers;
  private readonly worker: Worker;
  private reportedAt = Number.NEGATIVE_INFINITY;

  private constructor(
    private readonly server: QueueServer,
    private readonly options: WorkerOptions,
  ) {
    const { profile, jobs, onNotice } = options;
    this.peers = new QueuePeers(server, { role: 'worker', profile, slots: jobs, onNotice });
    this.worker = new Worker(queueNameOf(profile), (ticket) => this.take(ticket), {
      connection: server.commands,
      prefix: KEY_PREFIX,
      autorun: false,
      concurrency: jobs,
      lockDuration: LOCK_MS,
      lockRenewTime: CHECK_MS,
      stalledInterval: CHECK_MS,
      runRetryDelay: CHECK_MS,
      // `execute` counts stalls itself, so that it can tell the front.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
    })
      .on('error', (error) => this.report(error))
      .on('failed', (_, error) => this.report(error));
  }

  static async open(server: QueueServer, options: WorkerOptions): Promise<QueueWorker> {
    const opened = new QueueWorker(server, options);
    try {
      await server.starting(() => opened.worker.waitUntilReady());
      await opened.peers.join();
    } catch (error) {
      await opened.worker.close(true);
      throw error;
    }
    return opened;
  }

  /** Takes jobs until `stop` resolves, then answers those under way. */
  async work(stop: Promise<unknown>): Promise<void> {
    try {
      await Promise.race([stop, this.worker.run()]);
    } finally {
      await this.drain();
    }
  }

  /** Without Redis a finished job cannot be answered. It is dropped, and its front sends it again. */
  private async drain(): Promise<void> {
    this.options.executor.noteStopSignal?.();
    this.peers.drain();
    let isClosed = false;
    const closed = this.worker.close().finally(() => {
      isClosed = true;
    });
    const isHopeless = (): boolean => this.peers.isCutOff && this.options.executor.load().running === 0;
    while (!isClosed && !isHopeless()) await sleep(50);
    this.peers.leave();
    this.server.close();
    await closed;
  }

  private report(error: unknown): void {
    if (this.peers.isCutOff || performance.now() - this.reportedAt < REPORT_GAP_MS) return;
    this.reportedAt = performance.now();
    this.options.onNotice(printableLine(`The queue reports: ${this.server.describe(error)}.`));
  }

  private async take({ id = '', data, stalledCounter }: Ticket): Promise<void> {
    const { front, failedOn } = ticketSchema.parse(data);
    const { commands } = this.server;
    const order = await commands.getBuffer(orderKey(id));
    // It was answered already, or its front has gone.
    if (!order) return;
    const answer = failedOn.includes(this.peers.id)
      ? { fault: null }
      : await this.answer(order, stalledCounter);
    const reply = await encode({ id, worker: this.peers.id, ...answer });
    const replies = repliesKey(front);
    await Promise.all([commands.rpush(replies, reply), commands.pexpire(replies, KEY_LIFE_MS)]);
    if ('fault' in answer) await sleep(REST_AFTER_FAULT_MS);
  }

  private async answer(order: Buffer, stalls: number): Promise<{ result: OrderResult } | { fault: string }> {
    try {
      const result = await this.execute(order, stalls);
      this.counts.completed++;
      return { result };
    } catch (error) {
      const { code, message } = toTrvsError(error);
      const fault = `The worker ${this.peers.name} could not run a job: ${code}: ${message}`;
      this.counts.faults++;
      this.options.onNotice(printableLine(fault));
      return { fault };
    }
  }

  private async execute(order: Buffer, stalls: number): Promise<OrderResult> {
    if (stalls >= MAX_STALLS)
      throw new TrvsError('QUEUE_JOB_LOST', `${stalls} workers died or froze on it. Check their memory.`);
    return this.options.carryOut(await decode(order, orderSchema));
  }
}
