import fs from 'node:fs';
import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import { messageOf, TrvsError } from '../../core/errors.js';

const START_TIMEOUT_MS = 10_000;
const RETRY_MS = 250;
// Longer than any blocking read, so that only a connection that has died in silence reaches it.
const SILENCE_MS = 30_000;

function invalidUrl(problem: string): TrvsError {
  // The URL may hold a password, so no part of it is quoted.
  const form = 'redis://[USER:PASSWORD@]HOST[:PORT][/DATABASE], or rediss:// for TLS';
  return new TrvsError(
    'QUEUE_URL_INVALID',
    `The queue's URL ${problem}. Write ${form}. Percent-encode the password, or give it in TRVS_QUEUE_PASSWORD.`,
  );
}

function decodePart(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalidUrl('has a stray % in its user or password');
  }
}

function parseUrl(given: string): URL {
  if (!URL.canParse(given)) throw invalidUrl('cannot be read');
  const url = new URL(given);
  if (!/^(redis|valkey)s?:$/.test(url.protocol)) throw invalidUrl('does not start with redis://');
  if (!url.hostname) throw invalidUrl('names no host');
  if (!/^(\/\d{0,5})?$/.test(url.pathname + url.search + url.hash))
    throw invalidUrl('has something other than a database number after its host');
  return url;
}

function clientCertificate(): { cert?: Buffer; key?: Buffer } {
  const { TRVS_QUEUE_CERT: cert, TRVS_QUEUE_KEY: key = cert } = process.env;
  return cert && key ? { cert: fs.readFileSync(cert), key: fs.readFileSync(key) } : {};
}

const UNSUPPORTED: [sign: RegExp, what: string][] = [
  [
    /^cluster_enabled:1/m,
    'is part of a cluster, which trvs does not support. Give it a Redis or Valkey without cluster mode',
  ],
  [/^(redis|server)_mode:sentinel/m, 'is a sentinel. Give an address that always leads to the primary'],
  [/^role:slave/m, 'is a replica, which takes no writes. Give an address that always leads to the primary'],
];

/** A Redis or Valkey server, and this process's connections to it. They reconnect until it is closed. */
export class QueueServer {
  /** The address without its user and password: the only form that is ever shown. */
  readonly label: string;
  readonly database: number;
  readonly commands: Redis;
  private readonly options: RedisOptions;
  private readonly connections: Redis[] = [];
  private isClosed = false;

  private constructor(url: URL) {
    const port = Number(url.port || 6379);
    this.database = Number(url.pathname.slice(1));
    this.label = `${url.protocol}//${url.hostname}:${port}/${this.database}`;
    const host = url.hostname.replace(/^\[|\]$/g, '');
    this.options = {
      host,
      port,
      db: this.database,
      username: decodePart(url.username) || undefined,
      password: decodePart(url.password) || process.env.TRVS_QUEUE_PASSWORD || undefined,
      tls: /^(rediss|valkeys):/.test(url.protocol)
        ? { servername: isIP(host) ? undefined : host, ...clientCertificate() }
        : undefined,
      protocol: 2,
      maxRetriesPerRequest: null,
      // BullMQ's own copies of a connection get this too, so none outlives `close`.
      retryStrategy: () => (this.isClosed ? null : RETRY_MS),
      // After a failover the address leads to the new primary, and an open connection still to the old one.
      reconnectOnError: ({ message }) => /\b(READONLY|UNBLOCKED)\b/.test(message),
      socketTimeout: SILENCE_MS,
      disconnectTimeout: RETRY_MS,
    };
    this.commands = this.connect();
  }

  /** Fails at once when the server cannot be used, so that a wrong URL is never mistaken for an outage. */
  static async open(url: string): Promise<QueueServer> {
    const server = new QueueServer(parseUrl(url));
    await server.starting(() => server.assertIsUsable());
    return server;
  }

  /** Runs a step of start-up. Any error, or a long silence, closes the server and becomes QUEUE_UNREACHABLE. */
  async starting(step: () => Promise<unknown>): Promise<void> {
    let reject: (error: Error) => void = () => {};
    const failure = new Promise((_, fail) => {
      reject = fail;
    });
    const timer = setTimeout(reject, START_TIMEOUT_MS, new Error('it does not answer'));
    this.commands.once('error', reject);
    try {
      await Promise.race([step(), failure]);
    } catch (error) {
      this.close();
      if (error instanceof TrvsError) throw error;
      const cause = this.describe(error);
      // Under TLS 1.3, a server that refuses a client may only hang up.
      const mayWantCertificate = this.options.tls && /alert|ECONNRESET|EPIPE|does not answer/.test(cause);
      const advice = mayWantCertificate
        ? 'If it wants a client certificate, name the files in TRVS_QUEUE_CERT and TRVS_QUEUE_KEY.'
        : 'Check the URL and the password, and that Redis or Valkey runs there.';
      throw new TrvsError(
        'QUEUE_UNREACHABLE',
        `The queue at ${this.label} cannot be used: ${cause}. ${advice}`,
      );
    } finally {
      clearTimeout(timer);
      this.commands.off('error', reject);
    }
  }

  /** One more connection, for a command that blocks it. */
  connect(): Redis {
    // An outage shows as silence from the peers; each failed attempt to reconnect adds nothing to that.
    const connection = new Redis(this.options).on('error', () => {});
    this.connections.push(connection);
    return connection;
  }

  /** An error's text. The error itself is never passed on, since it holds the command that it answers. */
  describe(error: unknown): string {
    const cause = error instanceof AggregateError ? error.errors[0] : error;
    const text = messageOf(cause).replace(/\.$/, '');
    return this.options.password ? text.replaceAll(this.options.password, '***') : text;
  }

  private async assertIsUsable(): Promise<void> {
    await this.commands.ping();
    const info = await this.commands.info();
    const [, what] = UNSUPPORTED.find(([sign]) => sign.test(info)) ?? [];
    if (what) throw new TrvsError('QUEUE_UNSUPPORTED', `The queue at ${this.label} ${what}.`);
  }

  close(): void {
    this.isClosed = true;
    for (const connection of this.connections) connection.disconnect();
  }
}
