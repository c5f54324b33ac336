import type { Client } from '@modelcontextprotocol/client';
import { TrvsError } from '../core/errors.js';
import { trvsVersion } from '../core/locations.js';
import type { Access } from './access.js';
import type { Capability, Catalog } from './catalog.js';
import { type Reach, reach } from './credentials.js';
import { NO_SDK_TIMEOUT, within } from './deadline.js';
import { type JsonObject, parseExact } from './exact-json.js';
import { excerpt, Fault, type Gate, type Retry } from './fault.js';
import { HeadStart, type Introduction } from './head-start.js';
import type { Link } from './link.js';
import type { Target } from './target.js';
import { HttpWire } from './wire/http.js';
import { OldSseWire } from './wire/old-sse.js';
import type { Wire } from './wire/wire.js';

const PROBE_PATIENCE_MILLISECONDS = 5000;
const CLIENT_CREDENTIALS_EXTENSION = 'io.modelcontextprotocol/oauth-client-credentials';

export interface ConnectionOptions extends Access {
  /** What gate 3 lists. By default, all that the server declares. */
  lists?: Capability | 'none';
  /** What to answer when the server asks for input. Without it, the client offers no elicitation. */
  answer?: JsonObject;
}

/** One visit to a server, gate by gate. Each method throws a Fault, and `gate` says where. */
export class McpConnection {
  gate: Gate = 1;
  catalog: Catalog = {};
  private way?: Reach;
  private wire?: Wire;
  private link?: Link;
  private readonly retried = new Set<Retry>();
  private waitsForProbe = false;
  private closing?: Promise<void>;

  constructor(
    readonly target: Target,
    private readonly options: ConnectionOptions,
  ) {}

  /** What has been witnessed so far. */
  get facts() {
    const { name, version } = this.link?.client.getServerVersion() ?? {};
    return {
      protocol: this.link?.client.getNegotiatedProtocolVersion() ?? null,
      session: this.link?.witness.wire.hasSession ?? false,
      auth: this.way && 'url' in this.way ? this.way.credential.source : 'none',
      remote: this.link?.witness.wire.isRemote ?? false,
      banner: this.link?.witness.wire.banner,
      server_info: name === undefined ? null : { name: excerpt(name), version: excerpt(version ?? '') },
    };
  }

  /** Crosses gates 1 to 3. */
  async open(): Promise<void> {
    const { lists, warn } = this.options;
    this.way = await reach(this.target, this.options);
    await this.cross(2, () => this.connect());
    if (this.wire?.missedProbe) await this.startAgain();
    const { readCatalog } = await import('./listing.js');
    if (lists !== 'none')
      this.catalog = await this.cross(3, () => readCatalog(this.link as Link, lists, warn));
  }

  declares(capability: Capability): boolean {
    return Boolean(this.link?.client.getServerCapabilities()?.[capability]);
  }

  /** Crosses gate 4. The result is as the server wrote it, with its long numbers marked. */
  request(send: (client: Client) => Promise<unknown>): Promise<JsonObject> {
    return this.cross(4, async () => {
      const { client, witness } = this.link as Link;
      await send(client);
      return (parseExact(witness.lastResultText) as { result: JsonObject }).result;
    }).catch((error) => {
      if (error instanceof Fault && this.link?.witness.wasAskedForInput && !this.options.answer)
        error.message += " (--answer supplies a form's input)";
      throw error;
    });
  }

  /** Cancels the request that is still open, for this reason, and ends the session or the process. */
  close(reason: string): Promise<void> {
    this.closing ??= this.hangUp(reason);
    return this.closing;
  }

  private async hangUp(reason = 'the client gave up'): Promise<void> {
    const { wire } = this;
    this.wire = undefined;
    await wire?.close(this.link?.witness.cancellation(reason));
    await this.link?.witness.close();
  }

  /** A process keeps the era that it was greeted in. This one was only slow, so the next gets all its time. */
  private async startAgain(): Promise<void> {
    this.waitsForProbe = true;
    await this.hangUp();
    await this.cross(2, () => this.connect());
  }

  private cross<T>(gate: Gate, work: () => Promise<T>): Promise<T> {
    this.gate = gate;
    const { timeout } = this.options;
    const silence = (): Fault => this.wire?.silence(timeout) ?? new Fault('process', 'timed out');
    return within(timeout, this.persist(work), silence);
  }

  /** Runs a step, and again on a new connection where the protocol asks for that. Each reason counts once. */
  private async persist<T>(work: () => Promise<T>): Promise<T> {
    try {
      const value = await work();
      const unnoticed = this.link?.witness.unnoticedFault;
      if (unnoticed) throw unnoticed;
      return value;
    } catch (error) {
      if (error instanceof TrvsError) throw error;
      const fault = this.link?.witness.fault ?? (await import('./sdk-fault.js')).faultOf(error);
      const retry = fault.facts.retry ?? (this.mayBeOldSse(fault) ? 'old-sse' : undefined);
      if (!retry || this.closing) throw fault;
      if (this.retried.has(retry))
        throw new Fault(fault.layer, `${fault.message} (in a new session too)`, fault.facts);
      this.retried.add(retry);
      if (retry !== 'late-discovery') await this.hangUp();
      if (this.gate > 2) await this.persist(() => this.connect());
      return this.persist(work);
    }
  }

  /** A server that is marked as HTTP+SSE may have moved on, so the current transport is tried first. */
  private mayBeOldSse({ facts }: Fault): boolean {
    const { entry } = this.target;
    const isMarked = 'url' in entry && (entry.type === 'sse' || /\/sse\/?(\?|$)/.test(entry.url));
    return (
      isMarked &&
      this.gate === 2 &&
      !this.retried.has('old-sse') &&
      [400, 404, 405].includes(facts.status ?? 0)
    );
  }

  private async connect(): Promise<void> {
    this.wire ??= await this.openWire();
    const { wire } = this;
    if (this.closing) return this.hangUp();
    const introduction = this.introduction();
    // Some older stdio servers exit on any first message but `initialize`.
    const mayProbe = !this.retried.has('process-exited') && !this.retried.has('old-sse');
    const headStart = mayProbe ? new HeadStart(wire, introduction, this.options.lists) : undefined;
    await headStart?.begin();
    // All that needs the SDK is imported late, for the head start's sake.
    const { newLink } = await import('./link.js');
    this.link = newLink(wire, { ...this.options, ...introduction, headStart });
    await this.link.client.connect(this.link.witness, NO_SDK_TIMEOUT);
  }

  private async openWire(): Promise<Wire> {
    const way = this.way as Reach;
    const { trace, timeout, allowBanner } = this.options;
    if ('url' in way)
      return new (this.retried.has('old-sse') ? OldSseWire : HttpWire)(
        way.url,
        way.credential,
        timeout,
        trace,
      );
    const { StdioWire } = await import('./wire/stdio.js');
    const probePatience = this.waitsForProbe
      ? undefined
      : Math.min(PROBE_PATIENCE_MILLISECONDS, timeout * 500);
    return new StdioWire(way, { probePatience, allowBanner: way.allowBanner || allowBanner, trace });
  }

  private introduction(): Introduction {
    const isMachine = this.way && 'url' in this.way && this.way.credential.isMachine;
    return {
      clientInfo: { name: 'trvs', version: trvsVersion() },
      capabilities: {
        ...(this.options.answer && { elicitation: { form: {} } }),
        ...(isMachine && { extensions: { [CLIENT_CREDENTIALS_EXTENSION]: {} } }),
      },
    };
  }
}
