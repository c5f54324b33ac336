import pino, { type Logger } from 'pino';
import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import { messageOf, toTrvsError } from '../core/errors.js';
import { MiB } from '../core/sizes.js';
import type { Episode } from '../evidence/episode.js';
import type { Adapter, Observer } from './adapter.js';

const MAX_UNREAD_BYTES = 16 * MiB;

// A log that nobody reads loses lines; it never stops the server.
process.stderr.on('error', () => {});
const lossyStderr = {
  write(line: string): void {
    if (process.stderr.writableLength < MAX_UNREAD_BYTES) process.stderr.write(line);
  },
};

function causesOf(error: unknown): string[] {
  const { cause } = (error ?? {}) as Error;
  return [messageOf(error), ...(cause === undefined ? [] : causesOf(cause))];
}

/** The log and the metrics. Neither is given a header, a body or a session's id, so neither can leak one. */
export class Telemetry implements Observer {
  readonly registry = new Registry();
  readonly log: Logger;
  private readonly episodes = this.counter('episodes_total', 'Episodes published.', 'status');
  private readonly rewards = this.counter('reward_total', 'The sum of the rewards given.');
  private readonly faults = this.counter('faults_total', 'Failures of the server itself.', 'code');
  private readonly responses = this.counter('http_responses_total', 'HTTP responses.', 'route', 'status');
  private readonly seconds = new Histogram({
    name: 'trvs_scoring_seconds',
    help: 'Time from a submission to its published evidence, the wait in the queue included.',
    buckets: exponentialBuckets(0.004, 4, 10),
    registers: [this.registry],
  });

  constructor(level = 'info') {
    const formatters = { level: (label: string) => ({ level: label }) };
    this.log = pino({ level, base: null, formatters, timestamp: pino.stdTimeFunctions.isoTime }, lossyStderr);
  }

  watch(adapter: Adapter): void {
    const { kernel } = adapter;
    this.gauge('trvs_sessions', 'Sessions held.', () => adapter.sessionCount);
    this.gauge('trvs_calls_in_progress', 'Calls accepted and not answered.', () => adapter.workload.count);
    this.gauge('trvs_test_runs_running', 'Test runs under way.', () => kernel.load().running);
    this.gauge('trvs_test_runs_waiting', 'Test runs in the queue.', () => kernel.load().waiting);
    this.gauge('trvs_tasks_out_of_order', 'Tasks that answer null.', () => adapter.health.outOfOrder.size);
    this.gauge('trvs_publishing_fails', '1 while evidence cannot be written.', () =>
      Number(!adapter.health.canPublish),
    );
    const checks: Counter = new Counter({
      name: 'trvs_checks_total',
      help: "Checks run on this host: first attempts, reruns, and controls with a task's solution.",
      labelNames: ['kind'],
      registers: [this.registry],
      collect() {
        checks.reset();
        for (const [kind, count] of Object.entries(kernel.runCounts() ?? {})) checks.inc({ kind }, count);
      },
    });
    this.gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  }

  published({ receipt, taskName, verdicts }: Episode, seconds: number): void {
    const { episode_id, status, reward } = receipt;
    this.episodes.inc({ status });
    this.rewards.inc(Math.max(reward ?? 0, 0));
    this.seconds.observe(seconds);
    const line = { task: taskName, episode_id, status, reward, ms: Math.round(seconds * 1000) };
    if (status === 'ok') this.log.info(line, 'episode');
    else {
      const faults = Object.values(verdicts).filter(({ state }) => state === 'error');
      this.log.warn({ ...line, causes: [...new Set(faults.flatMap(({ details }) => details))] }, 'episode');
    }
  }

  failed(error: unknown): void {
    const { code } = toTrvsError(error);
    this.faults.inc({ code });
    this.log.error({ code, causes: causesOf(error) }, 'fault');
  }

  /** `route` is the pattern, not the path. */
  answered(method: string, route: string, status: number): void {
    this.responses.inc({ route, status });
    this.log[status < 400 ? 'debug' : 'info']({ method, route, status }, 'request');
  }

  private counter(name: string, help: string, ...labelNames: string[]): Counter {
    return new Counter({ name: `trvs_${name}`, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      registers: [this.registry],
      collect: () => gauge.set(read()),
    });
  }
}
