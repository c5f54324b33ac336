import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { startServer } from '../../src/serve/server.js';
import { packToy, toyTask } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { wireClient } from '../support/server.js';

export const TOOL = 'submit_candidate';
export const FINDING = {
  summary: 'The answer is one too low.',
  citations: [{ path: 'answer.sh', start_line: 1, end_line: 1, quote: 'answer=1' }],
};

/** `toy` and `cited` are in the split train, and `held-out` in test. Only `cited` weighs findings. */
export function packToys() {
  const tasks = [
    toyTask({ splits: ['train'] }),
    toyTask({
      name: 'cited',
      splits: ['train'],
      reward: 'residency',
      solution_finding: 'finding.json',
      objective: `Mend it.${' '.repeat(10_000)}Then say why, in 日本語 or \u00a0😀.`,
    }),
    toyTask({ name: 'held-out', splits: ['test'] }),
  ];
  const files = { 'finding.json': JSON.stringify(FINDING), 'subject/logo.bin': Buffer.from([0, 255, 10]) };
  return packToy({ name: 'Toys', tasks, files });
}

/** A server in this process, stopped when the test ends. `runs` spies on its checks of candidates. */
export async function serve(pkg, options = {}) {
  const output = scratch();
  const defaults = { ors: true, host: '127.0.0.1', port: 0, logLevel: 'silent', jobs: 2, output };
  const server = await startServer(pkg, { ...defaults, ...options });
  onTestFinished(() => server.stop());
  const { kernel } = server.adapter;
  const runs = vi.spyOn(kernel.parts.attribution, 'examine');
  return { ...server, ...wireClient(server.serving.url), kernel, output, runs };
}

/** Makes every call of a method wait for `release`. `reached(n)` resolves once n of them wait. */
export function hold(object, method) {
  const original = Object.getPrototypeOf(object)[method] ?? object[method];
  let release = () => {};
  const released = new Promise((resolve) => {
    release = resolve;
  });
  let arrived = 0;
  vi.spyOn(object, method).mockImplementation(async (...args) => {
    arrived++;
    await released;
    return original.apply(object, args);
  });
  onTestFinished(release);
  return { release, reached: (count = 1) => until(() => arrived >= count) };
}

export const holdRuns = (server) => hold(server.kernel.parts.executor, 'run');

export const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });

export const episodesIn = (output) => fs.readdirSync(output).filter((name) => name.startsWith('episode-'));

export function receiptOf(output, member) {
  return JSON.parse(fs.readFileSync(path.join(output, member, 'receipt.json'), 'utf8'));
}

export const refusal = ({ status, body }) => [status, body.error?.code];

/** A request with headers that fetch will not send. It resolves to the response once its headers are in. */
export function rawRequest(url, options, body) {
  return new Promise((resolve, reject) => {
    http
      .request(url, { agent: false, ...options }, resolve)
      .on('error', reject)
      .end(body);
  });
}

/** Reads a stream as the standard's clients do: each data value loses its leading white space. */
export function readStream(text) {
  const frames = [...text.matchAll(/^event: (\w+)\ndata:(.*)\n\n/gm)];
  const dataOf = (...events) =>
    frames.flatMap(([, event, data]) => (events.includes(event) ? [data.trimStart()] : []));
  const result = dataOf('chunk', 'end').join('');
  return { id: dataOf('task_id')[0], error: dataOf('error')[0], ...(result && JSON.parse(result)) };
}

/** A session on the standard wire. */
export async function standardSession({ request, url }, name) {
  const sid = readStream((await request('POST', '/create_session', {})).text).id;
  const headers = { 'x-session-id': sid };
  const send = (method, route, body) => request(method, route, body, headers);
  const created = await send('POST', '/create', { task_spec: { name } });
  if (created.status !== 200) throw new Error(created.text);
  return {
    sid,
    send,
    call: async (tool, input, task_id) =>
      readStream((await send('POST', '/call', { name: tool, input, task_id })).text),
    /** Makes a call, and cuts the connection after its first frame. Gives the call's id. */
    async cut(tool, input) {
      const body = JSON.stringify({ name: tool, input });
      for await (const first of await rawRequest(`${url}/call`, { method: 'POST', headers }, body))
        return readStream(String(first)).id;
    },
  };
}
