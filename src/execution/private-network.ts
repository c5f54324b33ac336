// A network of an agent's own, in which nothing answers but some addresses. trvs holds their listening sockets, and
// passes each connection on as it is, so TLS runs from the agent to the server.
import { type ChildProcess, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import net from 'node:net';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { findBubblewrap } from './bubblewrap/host.js';
import type { PrivateNetwork } from './workspace.js';

const MAX_CONNECTIONS = 256;
const IS_ROOT = process.getuid?.() === 0;

export interface Endpoint {
  host: string;
  port: number;
}

/** An endpoint, and the address that stands for its host inside. */
type Placed = Endpoint & { address: string };

// A socket belongs to the network in which it was made, whoever holds it later.
const LISTEN = `(async () => {
  for (const [index, { address, port }] of JSON.parse(process.argv[1]).entries()) {
    const server = require('node:net').createServer();
    await require('node:events').once(server.listen(port, address), 'listening');
    await new Promise((sent) => process.send({ index, holder: process.ppid }, server, sent));
  }
  process.exit();
})().catch((error) => { console.error(error.message); process.exit(1); })`;

function isLoopback(address: string): boolean {
  return address.startsWith('127.') || address === '::1';
}

/** Each name gets an address of its own, so that two may have one port. */
function place(endpoints: Endpoint[]): Placed[] {
  const hosts = [...new Set(endpoints.map(({ host }) => host))];
  return endpoints.map((endpoint) => {
    const { host } = endpoint;
    const own = host === 'localhost' ? '127.0.0.1' : `127.77.0.${hosts.indexOf(host) + 1}`;
    return { ...endpoint, address: net.isIP(host) ? host : own };
  });
}

/** A shell that keeps the network for as long as its stdin is open, and so no longer than this process lives. */
function startHolder(placed: Placed[]): ChildProcess {
  const foreign = new Set(placed.map(({ address }) => address).filter((address) => !isLoopback(address)));
  const script = [...[...foreign].map((address) => `ip address add ${address} dev lo`), '"$@"', 'read -r _'];
  const rights = IS_ROOT ? [] : ['--unshare-user', '--cap-add', 'ALL'];
  const listen = [process.execPath, '-e', LISTEN, JSON.stringify(placed)];
  return spawn(
    findBubblewrap().program,
    [
      ...rights,
      '--unshare-net',
      '--dev-bind',
      '/',
      '/',
      '/bin/sh',
      '-c',
      script.join(' && '),
      'sh',
      ...listen,
    ],
    {
      stdio: ['pipe', 'ignore', 'pipe', 'ipc'],
      env: { PATH: '/usr/bin:/bin:/usr/sbin:/sbin' },
      detached: true,
      cwd: '/',
    },
  );
}

export class EndpointNetwork {
  network!: PrivateNetwork;
  private readonly holder: ChildProcess;
  private readonly servers: net.Server[] = [];
  private readonly sockets = new Set<net.Socket>();
  private readonly failures = new Map<Endpoint, string>();

  private constructor(private readonly placed: Placed[]) {
    this.holder = startHolder(placed);
  }

  static async open(endpoints: Endpoint[]): Promise<EndpointNetwork> {
    const opened = new EndpointNetwork(place(endpoints));
    try {
      await opened.listen();
      return opened;
    } catch (error) {
      opened.close();
      const message = `The agent's network could not be made: ${messageOf(error)}. An endpoint given by its IP address needs the program ip, of iproute2, unless it is a loopback address.`;
      throw new TrvsError('AGENT_ENDPOINT_FAILED', message);
    }
  }

  /** A sentence on an endpoint whose latest connection could not be made, if there is one. */
  get outage(): string | undefined {
    return [...this.failures.values()][0];
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.sockets) socket.destroy();
    this.holder.stdin?.destroy();
  }

  private listen(): Promise<void> {
    return new Promise((resolve, reject) => {
      let complaints = '';
      this.holder.stderr?.on('data', (text) => {
        complaints += text;
      });
      this.holder.on('error', reject).on('close', () => reject(new Error(complaints.trim())));
      this.holder.on('message', (message, handle) => {
        const { index, holder } = message as { index: number; holder: number };
        this.serve(handle as net.Server, this.placed[index] as Placed);
        if (this.servers.length < this.placed.length) return;
        this.network = this.networkOf(holder);
        resolve();
      });
    });
  }

  private networkOf(holder: number): PrivateNetwork {
    const names = this.placed.filter(({ host }) => !net.isIP(host));
    const user = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
    return {
      id: randomUUID(),
      enter: ['nsenter', '--target', String(holder), ...user, '--net'],
      hosts: `127.0.0.1 localhost sandbox\n${names.map(({ address, host }) => `${address} ${host}\n`).join('')}`,
    };
  }

  private serve(server: net.Server, endpoint: Endpoint): void {
    this.servers.push(server);
    server.maxConnections = MAX_CONNECTIONS;
    // A failed accept costs one connection, which the agent sees.
    server.on('error', () => {}).on('connection', (inside) => this.relay(inside, endpoint));
  }

  private relay(inside: net.Socket, endpoint: Endpoint): void {
    const { host, port } = endpoint;
    const outside = net.connect({ host, port });
    const noteFailure = (error: Error): void =>
      void this.failures.set(endpoint, `${host}:${port} could not be reached (${codeOf(error)}).`);
    outside.once('error', noteFailure).once('connect', () => {
      outside.off('error', noteFailure);
      this.failures.delete(endpoint);
    });
    for (const [from, to] of [
      [inside, outside],
      [outside, inside],
    ] as const) {
      this.sockets.add(from);
      from.allowHalfOpen = true;
      from.on('error', () => to.destroy()).on('close', () => this.sockets.delete(from));
      from.setNoDelay().pipe(to);
    }
  }
}
