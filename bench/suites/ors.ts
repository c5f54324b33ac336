// `trvs serve --ors` on loopback. To compare with the official example server, set TRVS_BENCH_ORS_SDK to a
// checkout of openrewardstandard/python-sdk, and TRVS_BENCH_ORS_PYTHON to a Python that has its dependencies.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { forEachInParallel } from '../../src/core/parallel.js';
import { freePort } from '../../test/execution/queue/ports.js';
import { answer, packToy, submission, toyTask } from '../../test/support/environment.js';
import { startServer } from '../../test/support/server.js';
import { median, milliseconds, type Row } from '../measure.js';

const CYCLES = { clients: 16, each: 1000, rounds: 5 };
const ABANDONED = 100_000;
const CROWD = { clients: 256, each: 2 };
const MILLISECONDS_A_TICK = 10;

interface Target {
  url: string;
  pid: number;
  /** The body of a call that no other call has. */
  call(): object;
}

const agent = new http.Agent({ keepAlive: true });
let calls = 0;

function send(url: string, method: string, sid = '', body?: object): Promise<string> {
  const headers = { 'x-session-id': sid, 'content-type': 'application/json' };
  return new Promise((resolve, reject) => {
    const request = http.request(url, { agent, method, headers }, (response) => {
      let text = '';
      response.on('data', (piece) => {
        text += piece;
      });
      response.on('end', () => (response.statusCode === 200 ? resolve(text) : reject(new Error(text))));
    });
    request.on('error', reject).end(body && JSON.stringify(body));
  });
}

const create = (url: string, sid: string): Promise<string> =>
  send(`${url}/create`, 'POST', sid, { split: 'train', index: 0 });

/** The requests that the official client makes for one episode, but for its background pings. */
async function cycle({ url, call }: Target, environment: string): Promise<void> {
  const sid = /data: (\S+)/.exec(await send(`${url}/create_session`, 'POST', '', {}))?.[1] as string;
  await create(url, sid);
  await send(`${url}/${environment}/prompt`, 'GET', sid);
  const result = await send(`${url}/${environment}/call`, 'POST', sid, call());
  if (!/"reward":\d.*"finished":true/.test(result)) throw new Error(`Not scored: ${result}`);
  await send(`${url}/delete`, 'POST', sid);
  await send(`${url}/delete_session`, 'POST', sid);
}

const repeat = (count: number, clients: number, work: (index: number) => Promise<unknown>): Promise<void> =>
  forEachInParallel(Array(count).keys(), clients, async (index) => void (await work(index)));

function cpuMilliseconds(pid: number): number {
  const [user, system] = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return (Number(user) + Number(system)) * MILLISECONDS_A_TICK;
}

function megabytes(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const status = fs.readFileSync(`/proc/${pid}/status`, 'utf8');
  return Math.round(Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1000);
}

async function withExampleServer<T>(work: (example?: Target) => Promise<T>): Promise<T> {
  const { TRVS_BENCH_ORS_SDK: sdk, TRVS_BENCH_ORS_PYTHON: python = 'python3' } = process.env;
  if (!sdk) return work();
  const port = await freePort();
  const program = `from gsm8k_server import *; Server([GSM8K]).run(host="127.0.0.1", port=${port})`;
  const env = { ...process.env, PYTHONPATH: `${path.join(sdk, 'src')}:${path.join(sdk, 'examples')}` };
  const child = spawn(python, ['-Bc', program], { env, stdio: 'ignore' });
  const url = `http://127.0.0.1:${port}`;
  try {
    while (!(await send(`${url}/health`, 'GET').catch(() => ''))) {
      if (child.exitCode !== null) throw new Error('The example server did not start.');
      await sleep(100);
    }
    const call = (): object => ({ name: 'answer', input: { answer: String(calls++) } });
    return await work({ url, pid: child.pid as number, call });
  } finally {
    child.kill('SIGKILL');
  }
}

async function cycleRow(ours: Target, example?: Target): Promise<Row> {
  const sides = [{ target: ours, name: 'toys' }, ...(example ? [{ target: example, name: 'gsm8k' }] : [])];
  const samples = sides.map(() => ({ rates: [] as number[], cpu: [] as number[] }));
  // Round 0 warms both up.
  for (let round = 0; round <= CYCLES.rounds; round++) {
    for (const [side, { target, name }] of sides.entries()) {
      const before = cpuMilliseconds(target.pid);
      const taken = await milliseconds(() => repeat(CYCLES.each, CYCLES.clients, () => cycle(target, name)));
      if (round === 0) continue;
      samples[side].rates.push((1000 * CYCLES.each) / taken);
      samples[side].cpu.push((cpuMilliseconds(target.pid) - before) / CYCLES.each);
    }
  }
  const [own, theirs] = samples.map(({ rates, cpu }) => ({
    rate: median(rates),
    text: `${median(rates).toFixed(0)} a second, ${median(cpu).toFixed(2)} ms of CPU each`,
  }));
  return {
    measure: `Session cycles on the standard wire, evidence fsynced, ${CYCLES.clients} clients`,
    result: theirs
      ? `${(own.rate / theirs.rate).toFixed(2)}× (${own.text}; the example server ${theirs.text})`
      : `${own.text}; TRVS_BENCH_ORS_SDK is not set, so nothing to compare with`,
    target: "2× the official Python example server's rate",
    met: theirs && own.rate >= 2 * theirs.rate,
  };
}

/** Asks for /health all through `work`, and says how quick it was. */
async function healthDuring(url: string, work: () => Promise<void>): Promise<string> {
  const times: number[] = [];
  let working = true;
  const probe = async (): Promise<void> => {
    for (; working; await sleep(20)) times.push(await milliseconds(() => send(`${url}/health`, 'GET')));
  };
  const done = work().finally(() => {
    working = false;
  });
  await Promise.all([done, probe()]);
  return `/health ${median(times).toFixed(1)} ms, ${Math.max(...times).toFixed(0)} ms at worst`;
}

async function crowdRow(ours: Target): Promise<Row> {
  const call = (): object => ({
    name: 'submit_candidate',
    input: submission(answer(`answer=2 # ${calls++}`)),
  });
  const count = CROWD.clients * CROWD.each;
  const health = await healthDuring(ours.url, () =>
    repeat(count, CROWD.clients, () => cycle({ ...ours, call }, 'toys')),
  );
  return {
    measure: `${CROWD.clients} clients at once, each patch tested in the sandbox`,
    result: `${count} of ${count} scored; ${megabytes(ours.pid, 'VmHWM')} MB at the peak; ${health}`,
  };
}

async function abandonedRow({ url, pid }: Target): Promise<Row> {
  const before = megabytes(pid, 'VmRSS');
  const health = await healthDuring(url, () =>
    repeat(ABANDONED, CYCLES.clients, (index) => create(url, `abandoned-${index}`.padEnd(36, '-'))),
  );
  return {
    measure: `${ABANDONED.toLocaleString('en')} abandoned sessions`,
    result: `${megabytes(pid, 'VmRSS')} MB, from ${before} MB; ${health}`,
  };
}

export async function measure(scratch: string): Promise<Row[]> {
  process.env.TRVS_TEST_ROOT = scratch;
  const server = await startServer(await packToy({ tasks: [toyTask({ splits: ['train'] })] }));
  const call = (): object => ({
    name: 'submit_candidate',
    input: submission(null, { summary: `Finding ${calls++}`, citations: [] }),
  });
  const ours = { url: server.url, pid: server.child.pid, call };
  try {
    const cycles = await withExampleServer((example) => cycleRow(ours, example));
    return [cycles, await crowdRow(ours), await abandonedRow(ours)];
  } finally {
    agent.destroy();
    await server.stop();
  }
}
