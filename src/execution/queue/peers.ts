import { randomUUID } from 'node:crypto';
import os from 'node:os';
import type { Redis } from 'ioredis';
import * as z from 'zod';
import { printableLine } from '../../core/text.js';
import { KEY_PREFIX } from './messages.js';
import { type Profile, profileDifferences } from './profile.js';
import type { QueueServer } from './server.js';

const BEAT_MS = 1000;
const GONE_AFTER_BEATS = 10;
const CUT_OFF_AFTER_BEATS = 5;

const heartbeatSchema = z.object({
  id: z.string(),
  name: z.string(),
  profile: z.record(z.string(), z.string()),
  /** How many jobs it runs at a time; 0 for a front, and for a worker that is draining. */
  slots: z.int().nonnegative(),
});

type Role = 'front' | 'worker';

interface Peer {
  id: string;
  name: string;
  slots: number;
  differences: string[];
  heardAt: number;
}

export interface QueuePeersOptions {
  role: Role;
  profile: Profile;
  slots: number;
  onNotice(message: string): void;
  onBeat?(): void;
  onHeard?(): void;
}

function readHeartbeat(text: string): z.infer<typeof heartbeatSchema> | undefined {
  try {
    return heartbeatSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/**
 * Who is on the other side of the queue, from heartbeats that are published and never stored. Time is counted
 * in this process's own beats, so neither another machine's clock nor a pause here makes anyone look dead.
 */
export class QueuePeers {
  readonly id = randomUUID();
  readonly name = `${os.hostname()}:${process.pid}`;
  private readonly peers = new Map<string, Peer>();
  private readonly otherRole: Role;
  private readonly subscriber: Redis;
  private timer: NodeJS.Timeout | undefined;
  private beats = 0;
  private answeredAt = 0;
  private matchedAt = 0;
  private isAsking = false;

  constructor(
    private readonly server: QueueServer,
    private readonly options: QueuePeersOptions,
  ) {
    this.otherRole = options.role === 'front' ? 'worker' : 'front';
    this.subscriber = server.connect().on('message', (_, text) => this.hear(text));
    // It never writes, so it would stay with a demoted primary.
    server.commands.on(
      'reconnecting',
      () => this.subscriber.status === 'ready' && this.subscriber.disconnect(true),
    );
  }

  async join(): Promise<void> {
    await this.server.starting(async () => {
      await this.subscriber.subscribe(this.channelOf(this.otherRole));
      await this.announce();
    });
    this.timer = setInterval(() => this.beat(), BEAT_MS);
  }

  leave(): void {
    clearInterval(this.timer);
  }

  /** Tells the fronts to count on this worker for no more jobs. */
  drain(): void {
    this.options.slots = 0;
    this.announce().catch(() => {});
  }

  get matching(): Peer[] {
    return [...this.peers.values()].filter(({ differences }) => differences.length === 0);
  }

  /** A sentence on each peer that does not match. */
  get mismatches(): string[] {
    const others = [...this.peers.values()].filter(({ differences }) => differences.length > 0);
    return others.map((peer) => this.describe(peer));
  }

  get secondsAlone(): number {
    return ((this.beats - this.matchedAt) * BEAT_MS) / 1000;
  }

  get isCutOff(): boolean {
    return this.server.commands.status !== 'ready' || this.beats - this.answeredAt >= CUT_OFF_AFTER_BEATS;
  }

  // Channels are shared by all of a server's databases.
  private channelOf(role: Role): string {
    return `${KEY_PREFIX}:${this.server.database}:${role}s`;
  }

  private announce(): Promise<unknown> {
    const { role, profile, slots } = this.options;
    const heartbeat = JSON.stringify({ id: this.id, name: this.name, profile, slots });
    return this.server.commands.publish(this.channelOf(role), heartbeat);
  }

  private describe({ name, differences }: Peer): string {
    const state =
      differences.length > 0 ? `differs, so no job passes (${differences.join('; ')})` : 'is here';
    return printableLine(`The ${this.otherRole} ${name} ${state}.`);
  }

  private hear(text: string): void {
    const heartbeat = readHeartbeat(text);
    if (!heartbeat) return;
    const { id, name, slots, profile } = heartbeat;
    const differences = profileDifferences(this.options.profile, profile);
    const peer = { id, name, slots, differences, heardAt: this.beats };
    if (!this.peers.has(id)) {
      this.options.onNotice(this.describe(peer));
      // The newcomer need not wait for the next beat to learn of this process.
      this.announce().catch(() => {});
    }
    this.peers.set(id, peer);
    if (differences.length === 0) this.matchedAt = this.beats;
    this.options.onHeard?.();
  }

  private beat(): void {
    const { onNotice, onBeat } = this.options;
    this.beats++;
    if (this.beats - this.answeredAt === CUT_OFF_AFTER_BEATS)
      onNotice(`The queue at ${this.server.label} does not answer. Trying again until it does.`);
    for (const [id, { name, heardAt }] of this.peers) {
      if (this.beats - heardAt < GONE_AFTER_BEATS) continue;
      this.peers.delete(id);
      if (!this.isCutOff) onNotice(printableLine(`The ${this.otherRole} ${name} is gone.`));
    }
    this.keepInTouch().catch(() => {});
    onBeat?.();
  }

  /** One heartbeat at a time, or they would pile up through an outage. */
  private async keepInTouch(): Promise<void> {
    if (this.isAsking) return;
    this.isAsking = true;
    try {
      // A primary that was demoted still publishes, and only a write shows what it has become.
      const write = this.server.commands.unlink(`${KEY_PREFIX}:nothing`);
      await Promise.all([this.announce(), this.subscriber.ping(), write]);
    } finally {
      this.isAsking = false;
    }
    if (this.beats - this.answeredAt >= CUT_OFF_AFTER_BEATS)
      this.options.onNotice(`The queue at ${this.server.label} answers again.`);
    this.answeredAt = this.beats;
  }
}
