import {
  isJSONRPCResultResponse,
  type JSONRPCMessage,
  SUPPORTED_PROTOCOL_VERSIONS,
  type Transport,
  type TransportSendOptions,
} from '@modelcontextprotocol/client';
import { isObject, type JsonObject, unmarked } from './exact-json.js';
import { Fault, shown } from './fault.js';
import type { HeadStart } from './head-start.js';
import type { PagedList } from './paged-list.js';
import {
  describeRpcError,
  isUnknownMethod,
  METHOD_NOT_FOUND,
  type Outgoing,
  PROBE,
  type ResultMessage,
  UNSUPPORTED_VERSION,
  type Wire,
} from './wire/wire.js';

// Header mismatch, missing client capability, unsupported version: no older server sends these.
const STATELESS_CODES = [-32020, -32021, UNSUPPORTED_VERSION];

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
  /** The list whose pages are being read. */
  list?: PagedList;
  /** Whether the server has asked for a form. */
  wasAskedForInput = false;
  private openRequest?: Outgoing;
  private probeFault?: Fault;

  constructor(
    readonly wire: Wire,
    private readonly headStart?: HeadStart,
  ) {
    wire.onAside = (message) => {
      this.noteInputRequests([message]);
      this.onmessage?.(message as JSONRPCMessage);
    };
  }

  /** A fault that no step has thrown. One in a request that was sent ahead waits for the step that takes it. */
  get unnoticedFault(): Fault | undefined {
    return this.fault ?? (this.headStart?.isAhead ? undefined : this.wire.strayFault);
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

  /** The notification that withdraws the open request, if there is one. A handshake may not be cancelled. */
  cancellation(reason: string): Outgoing | undefined {
    const { id, method, params } = this.openRequest ?? {};
    if (id === undefined || method === 'initialize' || method === PROBE) return undefined;
    return {
      jsonrpc: '2.0',
      method: 'notifications/cancelled',
      params: { requestId: id, reason, _meta: params?._meta },
    };
  }

  /** Ends the client's waits. The wire is the connection's to close, since it may serve another client. */
  async close(): Promise<void> {
    this.onclose?.();
  }

  private async ask(request: Outgoing, given: Record<string, string> = {}): Promise<{ result: JsonObject }> {
    const headers = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, unmarked(value)]));
    const early = await this.headStart?.take(request.method);
    this.openRequest = early?.request ?? request;
    const answer = await (early?.answer ?? this.wire.request(request, headers)).finally(() => {
      this.openRequest = undefined;
    });
    if (answer.kind === 'error') {
      const cause = `${request.method} was answered with ${describeRpcError(answer.error)}`;
      throw new Fault('protocol', cause, { rpcError: answer.error });
    }
    const problem = this.problemWith(answer, request.method);
    if (problem) throw new Fault('protocol', `${request.method} ${problem}`);
    this.lastResultText = answer.text;
    const { result } = answer;
    if (isObject(result.inputRequests)) this.noteInputRequests(Object.values(result.inputRequests));
    return {
      result: this.list && request.method === this.list.kind.method ? this.list.take(answer) : result,
    };
  }

  private noteInputRequests(requests: unknown[]): void {
    this.wasAskedForInput ||= requests.some(
      (request) => isObject(request) && request.method === 'elicitation/create',
    );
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

  private problemWith({ result }: ResultMessage, method?: string): string | undefined {
    if (!isJSONRPCResultResponse({ jsonrpc: '2.0', id: 0, result })) {
      return `result has a malformed _meta: ${shown(result._meta)}`;
    }
    if (method === 'initialize' && !SUPPORTED_PROTOCOL_VERSIONS.includes(result.protocolVersion as string)) {
      return `settled on an unsupported protocol version: protocolVersion is ${shown(result.protocolVersion)}`;
    }
    if (method === 'tools/call' && !Array.isArray(result.content) && result.resultType !== 'input_required') {
      return `result has no content array: ${shown(result)}`;
    }
    return undefined;
  }
}
