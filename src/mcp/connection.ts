import { Client, type ElicitResult, type Tool } from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import { TrvsError } from '../core/errors.js';
import { trvsVersion } from '../core/locations.js';
import type { Access } from './access.js';
import { type Reach, reach } from './credentials.js';
import { within } from './deadline.js';
import { type JsonObject, parseExact, stringifyExact } from './exact-json.js';
import { excerpt, Fault, type Gate, type Retry, shown } from './fault.js';
import { faultOf } from './sdk-fault.js';
import type { Target } from './target.js';
import { HttpWire } from './wire/http.js';
import { OldSseWire } from './wire/old-sse.js';
import type { Wire } from './wire/wire.js';
import { Witness } from './witness.js';

const PROBE_PATIENCE_MILLISECONDS = 1500;
// The session keeps the time itself, so that it can say how far a silent server got.
const NO_SDK_TIMEOUT = { timeout: 2 ** 31 - 1 };

export interface ConnectionOptions extends Access {
  /** What to answer when a tool asks for input. Without it, the client offers no elicitation. */
  answer?: JsonObject;
}

interface Link {
  client: Client;
  witness: Witness;
}

/** One visit to a server, gate by gate. Each method throws a Fault, and `gate` says where. */
export class McpConnection {
  gate: Gate = 1;
  tools: Tool[] = [];
  private way?: Reach;
  private wire?: Wire;
  private link?: Link;
  private readonly retried = new Set<Retry>();
  private isClosed = false;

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
      server_info: name === undefined ? null : { name: excerpt(name), version: excerpt(version ?? '') },
    };
  }

  /** Crosses gates 1 to 3. */
  async open(): Promise<void> {
    this.way = await reach(this.target, this.options);
    await this.cross(2, () => this.connect());
    await this.cross(3, () => this.listTools());
  }

  /** The tools as the server wrote them: the SDK rounds long numbers, and drops fields that it does not know. */
  definitions(): Tool[] {
    const usable = new Set(this.tools.map(({ name }) => name));
    return (this.link as Link).witness.pages
      .flatMap((page) => (parseExact(page) as { result: { tools: Tool[] } }).result.tools)
      .filter(({ name }) => usable.has(name));
  }

  toolNamed(name: string): Tool {
    this.gate = 4;
    const tool = this.tools.find((listed) => listed.name === name);
    if (tool) return tool;
    if (this.link?.witness.toolNames.has(name)) {
      throw new Fault(
        'protocol',
        `${shown(name)} has an invalid x-mcp-header declaration, so it was not called`,
      );
    }
    const names = excerpt(this.tools.map((listed) => listed.name).join(', ')) || 'none';
    throw new Fault('tool', `unknown tool ${shown(name)}, so nothing was called; the server lists: ${names}`);
  }

  /** Crosses gate 4. The result is as the server wrote it, with its long numbers marked. */
  call(tool: Tool, args: JsonObject): Promise<JsonObject> {
    return this.cross(4, async () => {
      const { client, witness } = this.link as Link;
      await client.callTool(
        { name: tool.name, arguments: args },
        { ...NO_SDK_TIMEOUT, toolDefinition: tool },
      );
      return (parseExact(witness.lastResultText) as { result: JsonObject }).result;
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.hangUp();
  }

  private async hangUp(): Promise<void> {
    const { wire } = this;
    this.wire = undefined;
    await wire?.close();
    await this.link?.witness.close();
  }

  private cross<T>(gate: Gate, work: () => Promise<T>): Promise<T> {
    this.gate = gate;
    const { timeout } = this.options;
    const silence = (): Fault =>
      this.link?.witness.wire.silence(timeout) ?? new Fault('process', 'timed out');
    return within(timeout, this.persist(work), silence);
  }

  /** Runs a step, and again on a new connection where the protocol asks for that. Each reason counts once. */
  private async persist<T>(work: () => Promise<T>): Promise<T> {
    try {
      const outcome = await work();
      const unnoticed = this.link?.witness.fault ?? this.link?.witness.wire.strayFault;
      if (unnoticed) throw unnoticed;
      return outcome;
    } catch (error) {
      if (error instanceof TrvsError) throw error;
      const fault = this.link?.witness.fault ?? faultOf(error);
      const retry = fault.facts.retry ?? (this.mayBeOldSse(fault) ? 'old-sse' : undefined);
      if (!retry || this.isClosed) throw fault;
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
    const witness = new Witness(this.wire);
    this.link = { client: this.newClient(), witness };
    if (this.isClosed) return this.hangUp();
    await this.link.client.connect(witness, NO_SDK_TIMEOUT);
  }

  private async openWire(): Promise<Wire> {
    const way = this.way as Reach;
    const { trace, timeout } = this.options;
    if ('url' in way)
      return new (this.retried.has('old-sse') ? OldSseWire : HttpWire)(
        way.url,
        way.credential,
        timeout,
        trace,
      );
    const { StdioWire } = await import('./wire/stdio.js');
    const patience = Math.min(PROBE_PATIENCE_MILLISECONDS, timeout * 500);
    return new StdioWire(way, patience, trace);
  }

  private newClient(): Client {
    const { answer, warn } = this.options;
    const client = new Client(
      { name: 'trvs', version: trvsVersion() },
      {
        capabilities: answer ? { elicitation: { form: {} } } : {},
        // Some older stdio servers exit on any first message but `initialize`.
        versionNegotiation: {
          mode: this.retried.has('process-exited') || this.retried.has('old-sse') ? 'legacy' : 'auto',
        },
        // It starts faster than Ajv, and neither compiles nor logs a server's text.
        jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
        listMaxPages: 0,
        logger: { warn: (message) => warn(excerpt(String(message).replace('[mcp-sdk] ', ''), 400)) },
      },
    );
    if (answer) {
      const content = JSON.parse(stringifyExact(answer)) as ElicitResult['content'];
      client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content }));
    }
    return client;
  }

  private async listTools(): Promise<void> {
    const { client } = this.link as Link;
    // Where no tools are declared, the SDK would report an empty list without asking for it.
    const capabilities = client.getServerCapabilities() ?? {};
    if (!capabilities.tools)
      this.options.warn('the server declares no tools capability; asking for tools anyway');
    capabilities.tools ??= {};
    this.tools = (await client.listTools(undefined, { ...NO_SDK_TIMEOUT, cacheMode: 'bypass' })).tools;
  }
}
