import { execFileSync } from 'node:child_process';
import net from 'node:net';
import { expect, test, vi } from 'vitest';
import { QueueServer } from '../../../src/execution/queue/server.js';
import { FIX, packToy } from '../../support/environment.js';
import { scratch } from '../../support/files.js';
import { freePort } from './ports.js';
import { Fleet, scoreOn } from './support.js';

test('a front and a worker follow their address to a new primary', async ({ onTestFinished }) => {
  const [old, heir, folder] = await Promise.all([
    Fleet.start(onTestFinished),
    Fleet.start(onTestFinished),
    packToy(),
  ]);
  // Like a name that is pointed elsewhere, it leaves open connections where they are.
  let primary = old;
  const address = net.createServer((socket) => {
    const onward = net.connect(primary.port, '127.0.0.1').on('error', () => socket.destroy());
    socket
      .on('error', () => onward.destroy())
      .pipe(onward)
      .pipe(socket);
  });
  const port = await freePort();
  address.listen(port, '127.0.0.1').unref();
  const queue = `redis://127.0.0.1:${port}`;
  const users = new Fleet();
  onTestFinished(() => users.end());
  await users.worker(folder, { queue });
  const front = await users.front(folder, { queue });
  expect((await scoreOn(front, FIX)).receipt.reward).toBe(1);

  primary = heir;
  await old.client.replicaof('127.0.0.1', heir.port);
  expect((await scoreOn(front, FIX)).receipt.reward).toBe(1);
  await expect(QueueServer.open(old.url)).rejects.toThrow('is a replica');
});

test('a cluster is named at the start', async ({ onTestFinished }) => {
  const settings = { 'cluster-enabled': 'yes', 'cluster-port': await freePort() };
  const { url } = await Fleet.start(onTestFinished, { settings });
  await expect(QueueServer.open(url)).rejects.toMatchObject({
    code: 'QUEUE_UNSUPPORTED',
    message: expect.stringContaining('cluster'),
  });
});

test('a demand for a client certificate is named, and met when one is given', async ({ onTestFinished }) => {
  const [cert, key] = [`${scratch()}/cert`, `${scratch()}/key`];
  const subject = ['-subj', '/CN=queue', '-addext', 'subjectAltName=IP:127.0.0.1'];
  execFileSync(
    'openssl',
    ['req', '-x509', '-newkey', 'ed25519', '-nodes', ...subject, '-keyout', key, '-out', cert],
    { stdio: 'ignore' },
  );
  const port = await freePort();
  const settings = { 'tls-port': port, 'tls-cert-file': cert, 'tls-key-file': key, 'tls-ca-cert-file': cert };
  const [fleet, folder] = await Promise.all([Fleet.start(onTestFinished, { settings }), packToy()]);
  fleet.url = `rediss://127.0.0.1:${port}`;
  const refused = await fleet.command(['worker', folder], /QUEUE_UNREACHABLE/, { NODE_EXTRA_CA_CERTS: cert });
  await vi.waitFor(() => expect(refused.stderr).toContain('TRVS_QUEUE_CERT'));
  await fleet.workerProcess(folder, {
    NODE_EXTRA_CA_CERTS: cert,
    TRVS_QUEUE_CERT: cert,
    TRVS_QUEUE_KEY: key,
  });
});
