// `trvs serve --queue` through HTTP, with its own redis-server on loopback.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { forEachInParallel } from '../../src/core/parallel.js';
import type { OrderResult } from '../../src/execution/queue/messages.js';
import { QueueServer } from '../../src/execution/queue/server.js';
import { QueueWorker } from '../../src/execution/queue/worker.js';
import { openKernel, openPackageForScoring } from '../../src/kernel/open.js';
import { carryOut, workerProfile } from '../../src/kernel/queue.js';
import { freePort } from '../../test/execution/queue/ports.js';
import { answer, packToy, submission } from '../../test/support/environment.js';
import { CLI, milliseconds, type Row } from '../measure.js';

const SLEEP_SECONDS = 0.5;
const ROUNDS = 6;
const FLEETS = [1, 2, 4, 8];
const CEILING = { episodes: 1500, clients: 64 };
const TICKS_A_SECOND = 100;

interface Rig {
  folder: string;
  queue: string;
  redis: ChildProcess;
  front: ChildProcess;
  port: number;
}

const children: ChildProcess[] = [];
const agent = new http.Agent({ keepAlive: true });
let submissions = 0;

function start(program: string, words: string[], ready: RegExp): Promise<ChildProcess> {
  const child = spawn(program, words);
  children.push(child);
  return new Promise((resolve, reject) => {
    const read = (text: Buffer): void => void (ready.test(String(text)) && resolve(child));
    for (const stream of [child.stdout, child.stderr]) stream.on('data', read);
    child.on('error', reject).on('exit', () => reject(new Error(`${words.join(' ')} did not start`)));
  });
}

async function stop(child: ChildProcess): Promise<void> {
  if (child.kill()) await once(child, 'exit');
}

async function post(port: number, route: string, body: object): Promise<Record<string, unknown>> {
  const headers = { 'content-type': 'application/json' };
  const request = http.request({ host: '127.0.0.1', port, path: route, method: 'POST', headers, agent });
  const [response] = await once(request.end(JSON.stringify(body)), 'response');
  return (await json(response)) as Record<string, unknown>;
}

/** Episodes a second. Every submission differs, and has to earn 1. */
async function throughput({ port }: Rig, episodes: number, clients: number, code = ''): Promise<number> {
  const play = async (): Promise<void> => {
    const { session_id } = await post(port, '/ors/v1/sessions', { task_id: 'toy' });
    const call = {
      tool: 'submit_candidate',
      arguments: submission(answer(`${code}answer=2 # ${submissions++}`)),
    };
    const output = await post(port, `/ors/v1/sessions/${session_id}/call_tool`, call);
    if (output.reward !== 1) throw new Error(JSON.stringify(output));
  };
  return (1000 * episodes) / (await milliseconds(() => forEachInParallel(Array(episodes), clients, play)));
}

function cpuSeconds({ pid }: ChildProcess): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_A_SECOND;
}

async function scaling(rig: Rig): Promise<Row[]> {
  const workers: ChildProcess[] = [];
  const words = [CLI, 'worker', rig.folder, '--queue', rig.queue, '--jobs', '1'];
  const rates: number[] = [];
  for (const count of FLEETS) {
    while (workers.length < count) workers.push(await start(process.execPath, words, /Taking up to/));
    await throughput(rig, 2 * count, 2 * count, 'sleep 0.1; ');
    rates.push(await throughput(rig, ROUNDS * count, 2 * count, `sleep ${SLEEP_SECONDS}; `));
  }
  await Promise.all(workers.map(stop));
  return FLEETS.map((count, index) => ({
    measure: `Episodes a second with a ${SLEEP_SECONDS} s test, workers: ${count}`,
    result: `${(rates[index] / rates[0]).toFixed(2)}× (${rates[index].toFixed(2)} a second)`,
    ...(count > 1 && { target: `90% of ${count}×`, met: rates[index] >= 0.9 * count * rates[0] }),
  }));
}

/** Real workers would take the cores first, so this one runs one job and answers the rest with its result. */
async function ceiling(rig: Rig): Promise<Row[]> {
  const opened = await openPackageForScoring(rig.folder);
  const kernel = await openKernel(opened);
  const server = await QueueServer.open(rig.queue);
  let first: Promise<OrderResult> | undefined;
  const worker = await QueueWorker.open(server, {
    profile: workerProfile(opened, kernel.sandboxKind),
    executor: kernel,
    jobs: CEILING.clients,
    carryOut: (order) => (first ??= carryOut(kernel, order)),
    onNotice: () => {},
  });
  const measured = (async (): Promise<[number, ...number[]]> => {
    await throughput(rig, CEILING.episodes / 5, CEILING.clients);
    const watched = [rig.front, rig.redis];
    const before = watched.map(cpuSeconds);
    const rate = await throughput(rig, CEILING.episodes, CEILING.clients);
    return [
      rate,
      ...watched.map((child, at) => (1000 * (cpuSeconds(child) - before[at])) / CEILING.episodes),
    ];
  })();
  await worker.work(measured).finally(() => {
    server.close();
    return kernel.shutDown();
  });
  const [rate, front, redis] = await measured;
  return [
    {
      measure: `The ceiling of one front: ${CEILING.clients} clients, and a worker that answers at once`,
      result: `${rate.toFixed(0)} episodes a second, with the clients, the worker and Redis on the same cores`,
    },
    {
      measure: 'CPU time for each of those episodes',
      result: `${front.toFixed(2)} ms in the front, ${redis.toFixed(2)} ms in Redis`,
    },
  ];
}

export async function measure(scratch: string): Promise<Row[]> {
  process.env.TRVS_TEST_ROOT = scratch;
  const folder = await packToy();
  try {
    const redisPort = await freePort();
    const settings = ['--bind', '127.0.0.1', '--port', `${redisPort}`, '--save', '', '--dir', scratch];
    const redis = await start('redis-server', settings, /Ready to accept/);
    const [queue, port] = [`redis://127.0.0.1:${redisPort}`, await freePort()];
    const serve = ['serve', folder, '--ors', '--output', path.join(scratch, 'out'), '--port', `${port}`];
    const front = await start(process.execPath, [CLI, ...serve, '--queue', queue], /Listening/);
    const rig = { folder, queue, redis, front, port };
    return [...(await scaling(rig)), ...(await ceiling(rig))];
  } finally {
    agent.destroy();
    for (const child of children.splice(0).reverse()) await stop(child);
  }
}
