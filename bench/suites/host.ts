// What a server's thread, and its rulings on failures, cost.
import { once } from 'node:events';
import fs from 'node:fs';
import { Worker } from 'node:worker_threads';
import { answer, freshFix, submission, toyTask, writeSource } from '../../test/support/environment.js';
import { rewrite } from '../../test/support/served.js';
import { startServer } from '../../test/support/server.js';
import type { Row } from '../measure.js';
import { packSource } from '../synthetic.js';
import { timeBatch } from '../wire.js';

type Server = Awaited<ReturnType<typeof startServer>>;

const SAMPLES = 50;
const TASKS = 4;

async function earn(server: Server, task: string, patch: string, expected: number): Promise<void> {
  const output = await server.submit(task, submission(patch));
  if (output.reward !== expected) throw new Error(JSON.stringify(output));
}

/** On a thread of its own, since this one is busy with the load. It answers a message with its longest wait. */
const PROBE = `
const { parentPort, workerData: url } = require('node:worker_threads');
let longest = 0;
const ask = async () => (await fetch(url)).text();
async function askAgain() {
  const start = performance.now();
  await ask();
  longest = Math.max(longest, performance.now() - start);
  setTimeout(askAgain, 5);
}
ask().then(() => parentPort.postMessage('ready')).then(askAgain);
parentPort.on('message', () => parentPort.postMessage(longest));`;

async function beside(
  measure: string,
  pkg: string,
  cache: string,
  load: (server: Server) => Promise<unknown>,
): Promise<Row> {
  const server = await startServer(pkg, { env: { XDG_CACHE_HOME: cache } });
  const probe = new Worker(PROBE, { eval: true, workerData: `${server.url}/health` });
  await once(probe, 'message');
  await load(server);
  probe.postMessage('report');
  const [longest] = await once(probe, 'message');
  await probe.terminate();
  const status = fs.readFileSync(`/proc/${server.child.pid}/status`, 'utf8');
  const peak = (Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) * 1024) / 1e6;
  await server.stop();
  return {
    measure: `The slowest /health beside ${measure}`,
    result: `${longest.toFixed(0)} ms; ${peak.toFixed(0)} MB at most`,
    target: '100 ms, 400 MB',
    met: longest < 100 && peak < 400,
  };
}

function bigLayer(files: number): string {
  const source = writeSource({ tasks: [toyTask({ dependencies: { modules: 'modules' } })] });
  fs.mkdirSync(`${source}/modules`);
  for (let index = 0; index < files; index++) {
    fs.writeFileSync(`${source}/modules/${index}`, String(index));
    fs.truncateSync(`${source}/modules/${index}`, 1e9 / files);
  }
  return packSource(source);
}

/** Of ten samples, four are right, four miss the target, one breaks the other test and one breaks the script. */
async function overhead(width: number, cache: string): Promise<Row> {
  const names = Array.from({ length: TASKS }, (_, index) => `toy-${width}-${index}`);
  const tests = [{ run: ['sh', '-c', 'sleep 0.1; sh test/run.sh'], report: 'tap', timeout: 60 }];
  const pkg = packSource(writeSource({ tasks: names.map((name) => toyTask({ name, tests })) }));
  const server = await startServer(pkg, { env: { XDG_CACHE_HOME: cache } });
  const codes = [2, 3, 2, 4, 0, 2, 5, '(', 2, 6];
  let sent = 0;
  await timeBatch(TASKS * SAMPLES, width, () => {
    const [task, code] = [names[Math.floor(sent / SAMPLES)], codes[sent % codes.length]];
    return earn(server, task, answer(`answer=${code} # ${sent++}`), Number(code === 2));
  });
  const { text } = await server.request('GET', '/metrics');
  await server.stop();
  const [attempts, reruns, controls] = ['attempts', 'reruns', 'controls'].map((kind) =>
    Number(new RegExp(`kind="${kind}"} (\\d+)`).exec(text)?.[1]),
  );
  const share = (100 * (reruns + controls)) / attempts;
  return {
    measure: `Controls and reruns, ${SAMPLES} samples a task, ${width} at a time`,
    result: `${share.toFixed(1)}% (${controls} controls and ${reruns} reruns for ${attempts} samples)`,
    target: 'under 5%',
    met: share < 5,
  };
}

export async function measure(scratch: string): Promise<Row[]> {
  process.env.TRVS_TEST_ROOT = scratch;
  const [toy, cache] = [packSource(writeSource()), `${scratch}/cache`];
  const large = rewrite('large.txt', null, `${'x'.repeat(77)}\n`.repeat(104_000));
  return [
    await overhead(SAMPLES, cache),
    await overhead(4, cache),
    await beside('31 MiB of `ok` lines', toy, cache, (server) =>
      earn(server, 'toy', answer(`yes ok | head -c ${31 * 2 ** 20}; exit`), 0),
    ),
    await beside('twelve 8 MiB patches', toy, cache, (server) =>
      timeBatch(12, 12, () => earn(server, 'toy', freshFix() + large, 1)),
    ),
    await beside('the first use of a 1 GB layer', bigLayer(100), cache, (server) =>
      earn(server, 'toy', freshFix(), 1),
    ),
  ];
}
