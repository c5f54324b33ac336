import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { vi } from 'vitest';
import { openKernel } from '../../../src/kernel/open.js';
import { runWorker } from '../../../src/serve/worker.js';
import { CLI } from '../../support/cli.js';
import { submission } from '../../support/environment.js';
import { scratch } from '../../support/files.js';
import { freePort } from './ports.js';

export function eventually(check) {
  return vi.waitFor(check, { timeout: 90_000, interval: 25 });
}

/** A child process with its output so far, and its exit code to come. */
function watch(child) {
  const watched = { stdout: '', stderr: '', exited: once(child, 'close').then(([code]) => code) };
  for (const stream of ['stdout', 'stderr']) child[stream].on('data', (text) => (watched[stream] += text));
  return Object.assign(watched, {
    signal: (name) => child.kill(name),
    kill: () => (child.kill('SIGKILL') ? watched.exited : undefined),
  });
}

export async function scoreOn(kernel, patch, task = 'toy') {
  const { run } = kernel.readCall('submit_candidate', submission(patch));
  return kernel.finalize(kernel.start(task).sessionId, run);
}

/** A Redis on loopback that keeps nothing on disk, with the fronts and workers that a test puts on it. */
export class Fleet {
  endings = [];
  children = [];

  static async start(onFinished, { password, settings = {} } = {}) {
    const fleet = new Fleet();
    onFinished(() => fleet.end());
    fleet.port = await freePort();
    fleet.password = password;
    fleet.settings = settings;
    fleet.url = `redis://${password ? `:${encodeURIComponent(password)}@` : ''}127.0.0.1:${fleet.port}`;
    await fleet.startRedis();
    fleet.client = new Redis(fleet.url).on('error', () => {});
    return fleet;
  }

  async startRedis() {
    const settings = {
      bind: '127.0.0.1',
      port: this.port,
      save: '',
      requirepass: this.password ?? '',
      ...this.settings,
    };
    const words = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
    const redis = watch(spawn(process.env.TRVS_TEST_REDIS ?? 'redis-server', words, { cwd: scratch() }));
    this.redis = redis;
    await eventually(() => {
      if (!redis.stdout.includes('Ready to accept')) throw new Error(redis.stdout);
    });
  }

  async front(folder, options = {}) {
    const notices = [];
    const kernel = await openKernel(folder, {
      queue: this.url,
      queueWait: 90,
      onQueueNotice: (line) => notices.push(line),
      ...options,
    });
    this.endings.unshift(() => kernel.shutDown());
    return Object.assign(kernel, { notices });
  }

  /** A worker in this process. `stop` drains it and gives its report. */
  worker(folder, options = {}) {
    const notices = [];
    return new Promise((resolve, reject) => {
      const onReady = () =>
        new Promise((drain) => {
          const stop = () => {
            drain();
            return report;
          };
          this.endings.push(stop);
          resolve({ notices, stop });
        });
      const onNotice = (line) => notices.push(line);
      const report = runWorker(folder, { queue: this.url, jobs: 1, onReady, onNotice, ...options });
      report.catch(reject);
    });
  }

  /** Starts the built CLI on this queue, and waits for a line of its output. */
  async command(words, readyLine, env = {}) {
    const child = watch(
      spawn(process.execPath, [CLI, ...words, '--queue', this.url], { env: { ...process.env, ...env } }),
    );
    this.children.push(child);
    await eventually(() => {
      if (!readyLine.test(child.stdout + child.stderr)) throw new Error(child.stderr);
    });
    return child;
  }

  workerProcess(folder, env) {
    return this.command(['worker', folder, '--jobs', '1', '--json'], /Taking up to 1 job/, env);
  }

  async untilRunning(count = 1) {
    await eventually(async () => {
      if ((await this.client.keys('trvs:*:lock')).length < count) throw new Error('No job is running.');
    });
  }

  async end() {
    const orderly = async () => {
      for (const ending of this.endings) await ending();
    };
    // After a failed test a front may wait for ever, and must not keep the processes alive.
    await Promise.race([orderly(), sleep(10_000, undefined, { ref: false })]);
    await Promise.all(this.children.map((child) => child.kill()));
    this.client?.disconnect();
    await this.redis?.kill();
  }
}
