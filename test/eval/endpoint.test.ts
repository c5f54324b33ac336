import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { endpointsOf } from '../../src/eval/agent/endpoints.js';
import { evaluate } from '../../src/eval/evaluate.js';
import { startViewer } from '../../src/viewer/server.js';
import { run } from '../support/cli.js';
import { packToy } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { FIXES, runLocally } from './support.js';

let pkg: string;
beforeAll(async () => {
  pkg = await packToy();
});

async function listener(server = http.createServer()) {
  let connections = 0;
  server.on('connection', () => connections++).on('request', (_, response) => response.end('answer=2\n'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, connections: () => connections, server };
}

const fetching = (url) => `curl -fsS ${url} -o answer.sh`;

test('an agent reaches its endpoint, and neither a second listener nor the viewer', async () => {
  const [allowed, other] = [await listener(), await listener()];
  const viewer = await startViewer([scratch()], 0);
  onTestFinished(() => viewer.stop());
  const closed = [other.port, new URL(viewer.url).port].map(
    (port) => `curl -s 127.0.0.1:${port} >/dev/null; echo "got $?"`,
  );
  const agent = [...closed, fetching(`127.0.0.1:${allowed.port}`)].join('; ');
  const held = await runLocally(pkg, agent, { agentEndpoint: [`127.0.0.1:${allowed.port}`] });
  expect([held.reward, held.log, other.connections()]).toEqual([1, '--- stdout\ngot 7\ngot 7\n', 0]);
  expect(held.receipt.execution_facts.agent.network).toBe('endpoints');
  expect((await runLocally(pkg, agent, { agentNetwork: true })).log).toBe('--- stdout\ngot 0\ngot 0\n');
});

test('it reaches one by name and with TLS, and checks the certificate itself', async () => {
  const folder = scratch();
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out cert';
  await run('openssl', request.split(' '), { cwd: folder });
  const [key, cert] = ['key', 'cert'].map((name) => fs.readFileSync(`${folder}/${name}`));
  const url = `https://localhost:${(await listener(https.createServer({ key, cert }))).port}/v1`;
  const options = { agentEndpoint: [url], agentMount: [`${folder}/cert`] };
  expect((await runLocally(pkg, `${fetching(url)} --cacert ${folder}/cert`, options)).reward).toBe(1);
  expect(await runLocally(pkg, fetching(url), options)).toMatchObject({
    cause: 'agent_crashed',
    agent: { exit_code: 60 },
  });
});

test('agents that run at once each have a network of their own', async () => {
  const { port } = await listener();
  const agent = ['sh', '-c', `${fetching(`127.0.0.1:${port}`)}; readlink /proc/self/ns/net >net`];
  const output = scratch();
  const { summary } = await evaluate(pkg, {
    agent,
    agentEndpoint: [`127.0.0.1:${port}`],
    output,
    samples: 2,
    jobs: 2,
  });
  expect(summary.resolved).toBe(2);
  expect(fs.readdirSync(output).filter((name) => name.startsWith('episode-'))).toHaveLength(2);
});

test('an endpoint that takes no connection is an outage, unless the agent did without it', async () => {
  const { port, server } = await listener();
  await once(server.close(), 'close');
  const [agent, options] = [fetching(`127.0.0.1:${port}`), { agentEndpoint: [`127.0.0.1:${port}`] }];
  const error = `127.0.0.1:${port} could not be reached (ECONNREFUSED).`;
  expect(await runLocally(pkg, agent, options)).toMatchObject({ reward: null, cause: 'outage', error });
  expect((await runLocally(pkg, `${agent} || ${FIXES}`, options)).reward).toBe(1);
});

test('an endpoint is HOST:PORT or a URL', () => {
  expect(
    endpointsOf(['Gpu-1.test:80', 'https://api.test/v1', 'api.test:443', '[::1]:8', 'http://127.0.0.2']),
  ).toEqual([
    { host: 'gpu-1.test', port: 80 },
    { host: 'api.test', port: 443 },
    { host: '::1', port: 8 },
    { host: '127.0.0.2', port: 80 },
  ]);
  for (const bad of ['', 'api.test', '8000', ':8000', 'a:0', 'a:65536', 'a b:1', 'a;b:1', '*:1'])
    expect(() => endpointsOf([bad]), bad).toThrow(/takes HOST:PORT/);
});

test.each([{ agentNetwork: true }, { sandbox: 'none' }])(
  'with %o it would hold nothing, and is refused',
  (options) =>
    expect(runLocally(pkg, 'true', { agentEndpoint: ['127.0.0.1:1'], ...options })).rejects.toThrow(
      /Leave one out/,
    ),
);
