import { setImmediate } from 'node:timers/promises';
import { CAPABILITIES, type Capability, LISTS } from './catalog.js';
import { isObject, type JsonObject } from './exact-json.js';
import { type Answer, type Outgoing, PROBE, VERSION_KEY, type Wire } from './wire/wire.js';

const STATELESS_VERSION = '2026-07-28';
const PROBE_ID = 'trvs-probe';
// Past any id that the SDK will count up to.
const FIRST_PAGE_ID = 1_000_000;

export interface Introduction {
  clientInfo: { name: string; version: string };
  capabilities: JsonObject;
}

interface EarlyRequest {
  request: Outgoing;
  answer: Promise<Answer>;
}

/**
 * The SDK takes as long to load, and to build its schemas, as a server takes to answer. So the era probe and
 * the first page of a list are asked for ahead of it, and it gets their answers when it asks for the same.
 */
export class HeadStart {
  private early?: EarlyRequest;
  private readonly meta: JsonObject;

  constructor(
    private readonly wire: Wire,
    { clientInfo, capabilities }: Introduction,
    private readonly lists: Capability | 'none' | undefined,
  ) {
    this.meta = {
      [VERSION_KEY]: STATELESS_VERSION,
      'io.modelcontextprotocol/clientInfo': clientInfo,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
    };
  }

  probe(): Promise<void> {
    return this.send(PROBE_ID, PROBE);
  }

  /** Asks for the first list, if this result of the probe shows that the SDK will. */
  async list({ supportedVersions, capabilities }: JsonObject): Promise<void> {
    const isStateless = Array.isArray(supportedVersions) && supportedVersions.includes(STATELESS_VERSION);
    if (!isStateless || !isObject(capabilities)) return;
    const first = CAPABILITIES.find((name) => capabilities[name] && (this.lists ?? name) === name);
    if (first) await this.send(FIRST_PAGE_ID, LISTS[first].method);
  }

  /** The request that is under way, if it has this method. Any other is waited out: a wire carries one at a time. */
  async take(method?: string): Promise<EarlyRequest | undefined> {
    const { early } = this;
    this.early = undefined;
    if (early?.request.method === method) return early;
    await early?.answer.catch(() => {});
    return undefined;
  }

  private async send(id: string | number, method: string): Promise<void> {
    const request: Outgoing = { jsonrpc: '2.0', id, method, params: { _meta: this.meta } };
    this.early = { request, answer: this.wire.request(request) };
    // A fault waits for whoever takes the answer.
    this.early.answer.catch(() => {});
    // One turn of the event loop to connect, and one to write, before the SDK holds the thread.
    await setImmediate();
    await setImmediate();
  }
}
