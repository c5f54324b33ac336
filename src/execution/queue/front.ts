import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { TrvsError } from '../../core/errors.js';
import { printableLine } from '../../core/text.js';
import type { TestCapacity } from '../executor.js';
import type { SandboxKind } from '../workspace.js';
import { JobChannel } from './job-channel.js';
import { encode, type Order, type OrderResult, type Reply } from './messages.js';
import { QueuePeers } from './peers.js';
import { type Profile, queueNameOf } from './profile.js';
import { QueueServer } from './server.js';

const DEFAULT_WAIT_SECONDS = 30;
/** One job running in each slot and one ready behind it. The rest wait here, where a backlog costs Redis nothing. */
const SENT_PER_SLOT = 2;
// A job that has just finished is missing too, until its reply is read.
const LOST_AFTER_CHECKS = 2;
const MAX_LOSSES = 10;
const MAX_FAULTS = 3;

export interface FrontOptions {
  url: string;
  profile: Profile;
  sandboxKind: SandboxKind;
  /** Seconds without a matching worker after which jobs fail. */
  wait?: number;
  onNotice(message: string): void;
  /** Frees what lives as long as the executor does. */
  onClose(): Promise<void>;
}

interface Pending {
  id: string;
  order: Buffer;
  missing: number;
  losses: number;
  /** The workers that could not run it, and the last one's reason. */
  failedOn: string[];
  fault?: string;
  /** Why Redis last refused it. */
  refusal?: string;
  resolve(result: OrderResult): void;
  reject(error: TrvsError): void;
}

/**
 * Hands jobs to workers. It holds each job until its first reply, so Redis may lose everything, and a job that
 * ran twice still counts once.
 */
export class QueueExecutor implements TestCapacity {
  readonly sandboxKind: SandboxKind;
  private readonly wait: number;
  private readonly peers: QueuePeers;
  private readonly channel: JobChannel;
  private readonly waiting = new Set<Pending>();
  private readonly sent = new Map<string, Pending>();
  private readonly unsettled = new Set<Promise<OrderResult>>();
  private slotCount = 0;
  private isChecking = false;

  private constructor(
    private readonly server: QueueServer,
    private readonly options: FrontOptions,
  ) {
    const { profile, onNotice } = options;
    this.sandboxKind = options.sandboxKind;
    this.wait = options.wait ?? DEFAULT_WAIT_SECONDS;
    this.peers = new QueuePeers(server, {
      role: 'front',
      profile,
      slots: 0,
      onNotice,
      onBeat: () => this.supervise(),
      onHeard: () => this.countSlots(),
    });
    this.channel = new JobChannel(server, queueNameOf(profile), this.peers.id);
  }

  static async open(options: FrontOptions): Promise<QueueExecutor> {
    const server = await QueueServer.open(options.url);
    const front = new QueueExecutor(server, options);
    await server.starting(() => front.channel.ready());
    await front.peers.join();
    void front.channel.receive((reply) => front.accept(reply), options.onNotice);
    return front;
  }

  /** How many jobs the matching workers run at a time. */
  get slots(): number {
    return this.slotCount;
  }

  /** Resolves once a worker can take a job, and rejects as a job would. */
  async waitForWorker(): Promise<void> {
    while (this.slotCount === 0) {
      if (this.isStranded) throw this.outage();
      await sleep(20);
    }
  }

  run(job: Order): Promise<OrderResult> {
    const result = this.submit(job).finally(() => this.unsettled.delete(result));
    this.unsettled.add(result);
    return result;
  }

  load(): { running: number; waiting: number } {
    const running = Math.min(this.sent.size, this.slotCount);
    return { running, waiting: this.unsettled.size - running };
  }

  async close(): Promise<void> {
    while (this.unsettled.size > 0) await Promise.allSettled(this.unsettled);
    this.peers.leave();
    await this.channel.close();
    await this.options.onClose();
  }

  private get isStranded(): boolean {
    return this.peers.secondsAlone > this.wait;
  }

  private outage(): TrvsError {
    const { label } = this.server;
    if (this.peers.isCutOff) {
      const message = `The queue at ${label} does not answer, and no worker was heard for ${this.wait} s. Start Redis again, then resubmit.`;
      return new TrvsError('QUEUE_UNREACHABLE', message);
    }
    const message = `No matching worker was on the queue at ${label} for ${this.wait} s. Start one with trvs worker PKG --queue URL, then resubmit.`;
    return new TrvsError('QUEUE_NO_WORKER', [message, ...this.peers.mismatches.slice(0, 3)].join(' '));
  }

  private async submit(job: Order): Promise<OrderResult> {
    if (this.isStranded) throw this.outage();
    const order = await encode(job);
    return new Promise((resolve, reject) => {
      this.waiting.add({ id: randomUUID(), order, missing: 0, losses: 0, failedOn: [], resolve, reject });
      this.dispatch();
    });
  }

  private countSlots(): void {
    this.slotCount = this.peers.matching.reduce((sum, { slots }) => sum + slots, 0);
    this.dispatch();
  }

  private dispatch(): void {
    for (const pending of this.waiting) {
      if (this.sent.size >= SENT_PER_SLOT * this.slotCount) return;
      this.waiting.delete(pending);
      this.send(pending);
    }
  }

  private send(pending: Pending): void {
    this.sent.set(pending.id, pending);
    pending.missing = 0;
    // A job that Redis refuses is found missing, and sent again like a lost one.
    this.channel.send(pending.id, pending.order, pending.failedOn).catch((error: unknown) => {
      pending.refusal = this.server.describe(error);
    });
  }

  private accept(reply: Reply): void {
    const pending = this.sent.get(reply.id);
    if (!pending) return;
    this.sent.delete(reply.id);
    this.channel.forget(reply.id);
    if ('result' in reply) pending.resolve(reply.result);
    else this.retryElsewhere(pending, reply.worker, reply.fault);
    this.dispatch();
  }

  private retryElsewhere(pending: Pending, worker: string, fault: string | null): void {
    const { failedOn } = pending;
    if (fault !== null) {
      failedOn.push(worker);
      pending.fault = printableLine(fault);
      this.options.onNotice(pending.fault);
    }
    const hasUntried = this.peers.matching.some(({ id, slots }) => slots > 0 && !failedOn.includes(id));
    if (hasUntried && failedOn.length < MAX_FAULTS) {
      pending.id = randomUUID();
      this.send(pending);
    } else
      pending.reject(new TrvsError('QUEUE_WORKER_FAILED', pending.fault ?? 'A worker declined the job.'));
  }

  private giveUp(pending: Pending, error: TrvsError): void {
    this.waiting.delete(pending);
    if (this.sent.delete(pending.id)) this.channel.withdraw(pending.id);
    pending.reject(error);
  }

  private supervise(): void {
    if (this.isStranded) {
      const error = this.outage();
      if (this.peers.secondsAlone - 1 <= this.wait) this.options.onNotice(`${error.code}: ${error.message}`);
      for (const pending of [...this.waiting, ...this.sent.values()]) this.giveUp(pending, error);
    }
    this.countSlots();
    void this.resendLost();
  }

  private async resendLost(): Promise<void> {
    if (this.isChecking) return;
    this.isChecking = true;
    const ids = [...this.sent.keys()];
    // A Redis that refuses even this cannot be holding a job for long.
    const lost = await this.channel.renew(ids).catch(() => new Set(ids));
    this.isChecking = false;
    for (const pending of ids.flatMap((id) => this.sent.get(id) ?? [])) {
      pending.missing = lost.has(pending.id) ? pending.missing + 1 : 0;
      if (pending.missing < LOST_AFTER_CHECKS) continue;
      if (++pending.losses < MAX_LOSSES) this.send(pending);
      else this.giveUpAsLost(pending);
    }
  }

  private giveUpAsLost(pending: Pending): void {
    const { refusal } = pending;
    const message = `The queue at ${this.server.label} lost a job ${MAX_LOSSES} times${refusal ? ` (${refusal})` : ''}. Check its free memory, and the workers' logs.`;
    this.options.onNotice(message);
    this.giveUp(pending, new TrvsError('QUEUE_JOB_LOST', message));
  }
}
