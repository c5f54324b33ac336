import { TrvsError } from '../core/errors.js';
import type { ToolOutput } from './tool-output.js';

/** Enough for a minute of retries, at the pace at which one machine can run tests. */
const MAX_ENDED_KEPT = 10_000;

/** A call that was accepted. It runs once, however often it is asked for and whether or not anyone listens. */
export interface AcceptedCall {
  readonly key: string | undefined;
  readonly fingerprint: string;
  readonly output: Promise<ToolOutput>;
  running: boolean;
  /** A transport sets this once it has sent the whole answer. */
  delivered: boolean;
}

/** What a server keeps beside a kernel's session, for retries and expiry. Its state is the kernel's. */
export interface ClientSession {
  /** The name that the client knows it by. */
  readonly id: string;
  readonly kernelId: string;
  readonly taskId: string;
  readonly runnable: boolean;
  usedAt: number;
  /** Operations under way. A session with any never expires. */
  working: number;
  /** The calls that a client can ask for again, oldest first. */
  calls?: AcceptedCall[];
  /** The call that ended the episode. */
  lastCall?: AcceptedCall;
  ending?: Promise<ToolOutput>;
}

/** The sessions that clients hold, bounded in number and in idle time. */
export class SessionTable {
  private readonly sessions = new Map<string, ClientSession>();
  /** Kept only to answer retries, so they give way to new sessions, oldest first. */
  private readonly ended = new Set<ClientSession>();

  constructor(
    private readonly capacity: number,
    private readonly release: (session: ClientSession) => void,
  ) {}

  get size(): number {
    return this.sessions.size;
  }

  add(start: () => ClientSession): ClientSession {
    if (this.sessions.size >= this.capacity && !this.forgetOldestEnded()) {
      throw new TrvsError(
        'ORS_OVERLOADED',
        `The server holds ${this.capacity} open sessions. Close some, or try again later.`,
      );
    }
    const session = start();
    this.sessions.set(session.id, session);
    return session;
  }

  find(id: string): ClientSession | undefined {
    const session = this.sessions.get(id);
    if (session) session.usedAt = performance.now();
    return session;
  }

  markEnded(session: ClientSession): void {
    if (this.sessions.get(session.id) !== session) return;
    this.ended.add(session);
    if (this.ended.size > MAX_ENDED_KEPT) this.forgetOldestEnded();
  }

  remove(session: ClientSession): void {
    this.sessions.delete(session.id);
    this.ended.delete(session);
    this.release(session);
  }

  removeIdle(idleMs: number): void {
    const oldest = performance.now() - idleMs;
    for (const session of this.sessions.values()) {
      if (session.working === 0 && session.usedAt < oldest) this.remove(session);
    }
  }

  private forgetOldestEnded(): boolean {
    const [oldest] = this.ended;
    if (oldest) this.remove(oldest);
    return oldest !== undefined;
  }
}
