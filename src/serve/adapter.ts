import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { TrvsError } from '../core/errors.js';
import { MiB } from '../core/sizes.js';
import type { Episode } from '../evidence/episode.js';
import type { EvidenceStore } from '../evidence/store.js';
import type { FinalRun, Kernel } from '../kernel/kernel.js';
import type { Action, Call } from '../kernel/substrate.js';
import { assertTakesCalls, publicError } from './faults.js';
import { Health } from './health.js';
import { DEFAULT_LIMITS, type ServerLimits } from './limits.js';
import { type AcceptedCall, type ClientSession, SessionTable } from './sessions.js';
import { finishedOutput, stepOutput, type ToolOutput } from './tool-output.js';
import { Workload } from './workload.js';

const LONGEST_SWEEP_GAP_MS = 10_000;
const LONG_TEXT = 100_000;

export interface CallRequest extends Action {
  /** Names the call within its session: the same key gets the first answer. */
  key?: string;
  /** For clients that retry with no key: a call just like one whose answer they lack is that call. */
  mayBeRetry?: boolean;
}

/** Hears what the operator should know. */
export interface Observer {
  published(episode: Episode, seconds: number): void;
  failed(error: unknown): void;
}

/** The same for the same arguments, in whatever order their keys came. A long text is not copied to spell it out. */
function fingerprintOf({ tool, arguments: input }: Action): { fingerprint: string; size: number } {
  const digest = createHash('sha256');
  let size = 0;
  const spelling = JSON.stringify([tool, input], (_, value) => {
    if (typeof value === 'string' && value.length > LONG_TEXT) {
      digest.update(value);
      size += value.length;
      return value.length;
    }
    return value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value;
  });
  return { fingerprint: digest.update(spelling).digest('hex'), size: size + spelling.length };
}

function earlierCall(
  session: ClientSession,
  request: CallRequest,
  fingerprint: string,
): AcceptedCall | undefined {
  const { calls = [], lastCall } = session;
  const keyed = request.key === undefined ? undefined : calls.find(({ key }) => key === request.key);
  if (keyed && keyed.fingerprint !== fingerprint) {
    throw new TrvsError(
      'ORS_IDEMPOTENCY_MISMATCH',
      'This Idempotency-Key was used for another call. Send the first body again, or use a new key.',
    );
  }
  if (keyed || !request.mayBeRetry) return keyed;
  const isAwaited = (call: AcceptedCall): boolean =>
    call === lastCall || call.running || (!call.delivered && call === calls.at(-1));
  return calls.findLast((call) => call.fingerprint === fingerprint && isAwaited(call));
}

/** What every transport shares: sessions, bounds, retries, and the way from a tool call to published evidence. */
export class Adapter {
  readonly workload: Workload;
  readonly health: Health;
  private readonly sessions: SessionTable;
  private readonly prompts = new LRUCache<string, string>({
    maxSize: 32 * MiB,
    sizeCalculation: (prompt) => prompt.length,
    memoMethod: (task) => this.kernel.prompt(task),
  });
  private readonly sweeper: NodeJS.Timeout;

  constructor(
    readonly kernel: Kernel,
    private readonly store: Pick<EvidenceStore, 'publish' | 'probe'>,
    private readonly observer: Observer,
    limits: Partial<ServerLimits> = {},
  ) {
    const idleMs = 1000 * (limits.sessionTimeout ?? DEFAULT_LIMITS.sessionTimeout);
    this.workload = new Workload(limits.maxQueue ?? DEFAULT_LIMITS.maxQueue);
    this.health = new Health({
      solutionPasses: (task) => kernel.solutionPasses(task),
      canPublish: () => store.probe(),
    });
    this.sessions = new SessionTable(limits.maxSessions ?? DEFAULT_LIMITS.maxSessions, (session) =>
      this.release(session),
    );
    const sweep = (): void => this.sessions.removeIdle(idleMs);
    this.sweeper = setInterval(sweep, Math.min(idleMs / 2, LONGEST_SWEEP_GAP_MS)).unref();
  }

  get sessionCount(): number {
    return this.sessions.size;
  }

  prompt(task: string): string {
    return this.prompts.memo(task);
  }

  /** Starts a session on a task, given by name or id. `id` is for a wire whose clients name their sessions. */
  open(task: string, id?: string): ClientSession {
    this.workload.assertServing();
    return this.sessions.add(() => {
      const { sessionId: kernelId, taskId, runnable } = this.kernel.start(task);
      const usedAt = performance.now();
      return { id: id ?? kernelId, kernelId, taskId, runnable, usedAt, working: 0 };
    });
  }

  /** Looking a session up keeps it alive. */
  find(id: string): ClientSession | undefined {
    return this.sessions.find(id);
  }

  session(id: string): ClientSession {
    const session = this.find(id);
    if (session) return session;
    throw new TrvsError(
      'ORS_SESSION_UNKNOWN',
      'There is no such session: it was never started, or is closed, or has expired. Start a new one.',
    );
  }

  /** Accepts a call, or finds the one that it repeats. A refusal is thrown at once and spends nothing. */
  call(session: ClientSession, request: CallRequest): AcceptedCall {
    const call = this.readCall(request);
    const { fingerprint, size } = fingerprintOf(request);
    const earlier = earlierCall(session, request, fingerprint);
    if (earlier) return earlier;
    assertTakesCalls(this.kernel.stateOf(session.kernelId));
    const output = this.work(session, size, () => this.perform(session, call));
    const accepted: AcceptedCall = { key: request.key, fingerprint, output, running: true, delivered: false };
    const settle = (isLast: boolean): void => {
      accepted.running = false;
      if (!isLast) return;
      session.lastCall ??= accepted;
      // Many ended sessions are kept, so they drop the answers to their earlier steps.
      session.calls = session.calls?.filter(
        (one) => one === session.lastCall || one === accepted || one.running,
      );
    };
    output.then(
      ({ finished }) => settle(finished),
      (error: TrvsError) => {
        settle(this.kernel.stateOf(session.kernelId) === 'finalize_failed');
        // Overload spends no key, even when it shows only once the call has started.
        if (error.code === 'ORS_OVERLOADED') session.calls = session.calls?.filter((one) => one !== accepted);
      },
    );
    if (request.key !== undefined || request.mayBeRetry) session.calls = [...(session.calls ?? []), accepted];
    return accepted;
  }

  observe(session: ClientSession): Promise<Record<string, unknown>> {
    return this.work(session, 0, () => this.kernel.observe(session.kernelId));
  }

  reset(session: ClientSession): Promise<Record<string, unknown>> {
    return this.work(session, 0, () => this.kernel.reset(session.kernelId));
  }

  /** Forgets a session. One that is being scored is still scored and published. */
  close(session: ClientSession): void {
    this.sessions.remove(session);
  }

  /** Refuses new work, finishes what was accepted, then frees every workspace and sandbox. */
  async shutDown(): Promise<void> {
    this.kernel.noteStopSignal();
    await Promise.all([this.workload.drain(), this.health.stop()]);
    clearInterval(this.sweeper);
    await this.kernel.shutDown();
  }

  private work<T>(session: ClientSession, bytes: number, task: () => Promise<T>): Promise<T> {
    return this.workload.accept(bytes, async () => {
      session.working++;
      try {
        return await task();
      } catch (error) {
        throw publicError(error, this.observer);
      } finally {
        session.working--;
        session.usedAt = performance.now();
      }
    });
  }

  private readCall({ tool, arguments: input }: Action): Call {
    try {
      return this.kernel.readCall(tool, input);
    } catch (error) {
      throw publicError(error, this.observer);
    }
  }

  private async perform(session: ClientSession, call: Call): Promise<ToolOutput> {
    const { kernelId, runnable, taskId } = session;
    if (!runnable) return this.end(session, null);
    if (call.kind === 'finalize') return this.end(session, call.run);
    const step = await this.kernel.step(kernelId, call.action);
    if (!step.out_of_budget) return stepOutput(taskId, step);
    // Several steps under way may each find the budget spent, and they share one ending.
    const ending = session.ending ?? this.end(session, this.kernel.runAsItStands(kernelId));
    return stepOutput(taskId, step, await ending);
  }

  private end(session: ClientSession, run: FinalRun): Promise<ToolOutput> {
    session.ending ??= this.finish(session, run);
    return session.ending;
  }

  private async finish(session: ClientSession, run: FinalRun): Promise<ToolOutput> {
    const startedAt = performance.now();
    try {
      const { episode, member } = await this.kernel.finalizeAndPublish(session.kernelId, run, this.store);
      this.observer.published(episode, (performance.now() - startedAt) / 1000);
      this.health.published(episode);
      return finishedOutput(episode, member);
    } catch (error) {
      if (this.kernel.stateOf(session.kernelId) === 'finalize_failed')
        this.health.failed(this.kernel.entry(session.taskId).name, error);
      throw error;
    } finally {
      this.sessions.markEnded(session);
    }
  }

  private release({ ending, kernelId }: ClientSession): void {
    const close = (): void => void this.kernel.close(kernelId);
    if (this.kernel.stateOf(kernelId) === 'finalizing') ending?.then(close, close);
    else close();
  }
}
