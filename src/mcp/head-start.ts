import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { CAPABILITIES, type Capability, LISTS } from './catalog.js';
import { isObject, type JsonObject } from './exact-json.js';
import { type Answer, type Outgoing, PROBE, VERSION_KEY, type Wire } from './wire/wire.js';

const STATELESS_VERSION = '2026-07-28';
const PROBE_ID = 'trvs-probe';
// Past any id that the SDK will count up to.
const FIRST_PAGE_ID = 1_000_000;
const QUICK_MILLISECONDS = 15;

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
  private readonly sent: EarlyRequest[] = [];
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

  /** Resolves when it is time to load the SDK: once the list is asked for, or the server proves slow. */
  async begin(): Promise<void> {
    const probe = this.send(PROBE_ID, PROBE);
    probe.answer = probe.answer.then(async (answer) => {
      if (answer.kind === 'result') await this.askForList(answer.result);
      return answer;
    });
    await Promise.race([probe.answer.catch(() => {}), sleep(QUICK_MILLISECONDS, undefined, { ref: false })]);
  }

  get isAhead(): boolean {
    return this.sent.length > 0;
  }

  /** The next early request, if it has this method. Any other is waited out: a wire carries one at a time. */
  async take(method?: string): Promise<EarlyRequest | undefined> {
    const early = this.sent.shift();
    if (early?.request.method === method) return early;
    await early?.answer.catch(() => {});
    return undefined;
  }

  /** Asks for the first list, if this result of the probe shows that the SDK will. */
  private async askForList({ supportedVersions, capabilities }: JsonObject): Promise<void> {
    const isStateless = Array.isArray(supportedVersions) && supportedVersions.includes(STATELESS_VERSION);
    if (!isStateless || !isObject(capabilities)) return;
    const first = CAPABILITIES.find((name) => capabilities[name] && (this.lists ?? name) === name);
    if (!first) return;
    // A fault waits for whoever takes the answer.
    this.send(FIRST_PAGE_ID, LISTS[first].method).answer.catch(() => {});
    // Lets the request leave before the SDK holds the thread.
    await setImmediate();
  }

  private send(id: string | number, method: string): EarlyRequest {
    const request: Outgoing = { jsonrpc: '2.0', id, method, params: { _meta: this.meta } };
    const early = { request, answer: this.wire.request(request) };
    this.sent.push(early);
    return early;
  }
}
