import {
  isJSONRPCResultResponse,
  type JSONRPCMessage,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { isObject, type JsonObject, unmarked } from './exact-json.js';
import { Fault, shown } from './fault.js';
import {
  type Answer,
  describeRpcError,
  type Outgoing,
  PROBE,
  REPLY_LIMIT,
  tooLarge,
  type Wire,
} from './wire/wire.js';

const MOST_PAGES = 2000;
const METHOD_NOT_FOUND = -32601;
// Header mismatch, missing client capability, unsupported version: no older server sends these.
const STATELESS_CODES = [-32020, -32021, -32022];

type Result = Extract<Answer, { kind: 'result' }>;

function isUnknownMethod({ facts }: Fault): boolean {
  return facts.rpcError?.code === METHOD_NOT_FOUND;
}

/** A 403 with no challenge may come from a gateway that lets only the methods it knows pass. */
function endsHandshake({ layer, facts }: Fault): boolean {
  if (layer === 'auth') return facts.status !== 403 || Boolean(facts.challenge);
  return layer === 'tls' || layer === 'process';
}

/**
 * The transport that the SDK's client talks through. The SDK drops a message that it cannot place
 * and fills in fields that are missing; the witness sees each answer first, and fails at once instead.
 */
export class Witness implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  /** The first fault seen. The SDK may wrap or swallow what `send` throws. */
  fault?: Fault;
  /** The server's own text of its last result, before any number was rounded. */
  lastResultText = '';
  /** Every name in `tools/list`, those of tools that the SDK leaves out included. */
  readonly toolNames = new Set<string>();
  /** The server's own text of each page of `tools/list`. */
  readonly pages: string[] = [];
  private readonly cursors = new Set<unknown>();
  private listedSize = 0;
  private probeFault?: Fault;

  constructor(readonly wire: Wire) {
    wire.onAside = (message) => this.onmessage?.(message as JSONRPCMessage);
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.wire.protocol = version;
  }

  async send(sent: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const message = sent as Outgoing;
    try {
      if (message.method === undefined || message.id === undefined) return await this.wire.tell(message);
      const outcome = message.method === PROBE ? this.probe(message) : this.ask(message, options?.headers);
      this.onmessage?.({ jsonrpc: '2.0', id: message.id, ...(await outcome) } as JSONRPCMessage);
    } catch (error) {
      if (error instanceof Fault) this.fault ??= this.rootCause(error, message);
      // Nothing in the SDK waits on our response to a server's request, so end the wait that is open.
      if (message.method === undefined) this.onclose?.();
      throw error;
    }
  }

  /** Ends the client's waits. The wire is the session's to close, since it may serve another client. */
  async close(): Promise<void> {
    this.onclose?.();
  }

  private async ask(request: Outgoing, given: Record<string, string> = {}): Promise<{ result: JsonObject }> {
    const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, unmarked(value)]));
    const answer = await this.wire.request(request, headers);
    if (answer.kind === 'error') {
      const cause = `${request.method} was answered with ${describeRpcError(answer.error)}`;
      throw new Fault('protocol', cause, { rpcError: answer.error });
    }
    const problem = this.problemWith(answer, request.method);
    if (problem) throw new Fault('protocol', `${request.method} ${problem}`);
    this.lastResultText = answer.text;
    if (request.method === 'tools/list') this.pages.push(answer.text);
    return { result: answer.result };
  }

  /** An older server may meet the era probe in any way, so most faults here only mean "try initialize". */
  private async probe(request: Outgoing): Promise<object> {
    try {
      const { result } = await this.ask(request);
      const cause = `${PROBE} gave a malformed result or only unsupported protocol versions`;
      const versions = `supportedVersions: ${shown(result.supportedVersions)}`;
      this.probeFault = new Fault(
        'protocol',
        `${cause} (${versions}; capabilities: ${shown(result.capabilities)})`,
      );
      return { result };
    } catch (error) {
      if (!(error instanceof Fault) || endsHandshake(error) || this.wire.strayFault) throw error;
      this.probeFault = error;
      return { error: error.facts.rpcError ?? { code: METHOD_NOT_FOUND, message: error.message } };
    }
  }

  /** A server of the stateless era alone refuses `initialize` rightly: the fault was in the probe. */
  private rootCause(fault: Fault, { method }: Outgoing): Fault {
    const probe = this.probeFault;
    const { rpcError, status } = fault.facts;
    if (method !== 'initialize' || !probe || fault.layer === 'auth' || !(rpcError || status)) return fault;
    if (probe.message.replace(PROBE, method) === fault.message) return fault;

    const isStateless = STATELESS_CODES.includes(rpcError?.code ?? 0) || isUnknownMethod(fault);
    const onlyProbeWasOdd = status === 400 && probe.facts.status !== 400;
    if (isUnknownMethod(probe) || !(isStateless || onlyProbeWasOdd)) return fault;
    return new Fault(probe.layer, `${probe.message}; then ${fault.message}`, probe.facts);
  }

  private problemWith({ result, text }: Result, method?: string): string | undefined {
    if (!isJSONRPCResultResponse({ jsonrpc: '2.0', id: 0, result })) {
      return `result has a malformed _meta: ${shown(result._meta)}`;
    }
    if (method === 'initialize' && !SUPPORTED_PROTOCOL_VERSIONS.includes(result.protocolVersion as string)) {
      return `settled on an unsupported protocol version: protocolVersion is ${shown(result.protocolVersion)}`;
    }
    if (method === 'tools/call' && !Array.isArray(result.content) && result.resultType !== 'input_required') {
      return `result has no content array: ${shown(result)}`;
    }
    return method === 'tools/list' ? this.problemWithPage(result, text.length) : undefined;
  }

  private problemWithPage({ tools, nextCursor }: JsonObject, size: number): string | undefined {
    if (!Array.isArray(tools)) return `result is malformed: tools is not an array (${shown(tools)})`;
    if (this.cursors.has(nextCursor)) return `pagination loops: the cursor ${shown(nextCursor)} came twice`;
    if (nextCursor !== undefined) this.cursors.add(nextCursor);
    if (this.cursors.size >= MOST_PAGES)
      return `pagination does not end: a new cursor on each of ${MOST_PAGES} pages`;
    this.listedSize += size;
    if (this.listedSize > REPLY_LIMIT) throw tooLarge('the list of tools');
    for (const tool of tools) {
      if (!isObject(tool) || typeof tool.name !== 'string' || !tool.name)
        return `has a tool with no name: ${shown(tool)}`;
      if (this.toolNames.has(tool.name)) return `has a duplicate tool name: ${shown(tool.name)} came twice`;
      this.toolNames.add(tool.name);
    }
    return undefined;
  }
}
