import { isObject, type JsonObject, parseBounded, parseExact } from '../exact-json.js';
import { excerpt, Fault, type RpcError, shown } from '../fault.js';

export const REPLY_LIMIT = 64 * 1024 * 1024;
export const PROBE = 'server/discover';
export const VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
export const METHOD_NOT_FOUND = -32601;
export const UNSUPPORTED_VERSION = -32022;

/** A request, a notification, or our response to a server's request. */
export interface Outgoing {
  jsonrpc?: '2.0';
  id?: string | number;
  method?: string;
  params?: JsonObject;
}

/** A well-formed JSON-RPC message from the server, and the text that it came in. */
export type Incoming = { text: string } & (
  | { kind: 'result'; id: unknown; result: JsonObject }
  | { kind: 'error'; id: unknown; error: RpcError }
  | { kind: 'aside'; message: JsonObject }
);

export type Answer = Exclude<Incoming, { kind: 'aside' }>;
export type ResultMessage = Extract<Incoming, { kind: 'result' }>;

/** The lines on a server's stdout that were no messages, and that the user allowed. */
export interface Banner {
  lines: number;
  first: string;
}

/** Carries messages to one server. Whatever goes wrong on the way is thrown at once, as a Fault. */
export interface Wire {
  /** Receives the notifications and requests that the server sends while we wait. */
  onAside: (message: JsonObject) => void;
  /** The version that the handshake settled on. */
  protocol?: string;
  readonly hasSession: boolean;
  /** Whether the server answered from another machine. */
  readonly isRemote: boolean;
  request(message: Outgoing, headers?: Record<string, string>): Promise<Answer>;
  /** Sends a message that gets no answer. */
  tell(message: Outgoing): Promise<void>;
  /** How far the open exchange had got when the time ran out. */
  silence(seconds: number): Fault;
  /** A fault that came while no request was open. */
  readonly strayFault?: Fault;
  readonly banner?: Banner;
  /** Whether a server that was taken for an older one turned out to know the stateless era. */
  readonly missedProbe?: boolean;
  /** Sends the cancellation of an open request first, if there is one. */
  close(cancellation?: Outgoing): Promise<void>;
}

export function isUnknownMethod({ facts }: Fault): boolean {
  return facts.rpcError?.code === METHOD_NOT_FOUND;
}

export function tooLarge(what: string): Fault {
  return new Fault('protocol', `${what} is too large: past the limit of 64 MiB`);
}

/** A strict decoder: a replaced byte would put text in a receipt that the server never sent. */
export function utf8Decoder(what: string): (bytes?: Uint8Array) => string {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch {
      throw new Fault('protocol', `${what} is not valid UTF-8`);
    }
  };
}

export function isRpcError(value: unknown): value is RpcError {
  return isObject(value) && Number.isInteger(value.code) && typeof value.message === 'string';
}

export function describeRpcError(error: RpcError): string {
  const data = error.data === undefined ? '' : ` (data: ${shown(error.data)})`;
  return `JSON-RPC error ${error.code}: ${excerpt(error.message, 400)}${data}`;
}

function parseJson(text: string, what: string): unknown {
  try {
    return parseBounded(text);
  } catch (error) {
    if (error instanceof RangeError) throw new Fault('protocol', `${what} is ${error.message}`);
    const cause = text.trim() ? `is not JSON: ${excerpt(text)}` : 'is empty, where JSON was due';
    throw new Fault('protocol', `${what} ${cause}`);
  }
}

/** Holds a text to the JSON-RPC envelope. `what` names it in the cause. */
export function readMessage(text: string, what: string): Incoming {
  const message = parseJson(text, what);
  const broken = (cause: string): Fault => new Fault('protocol', `${what} ${cause}: ${excerpt(text)}`);
  if (Array.isArray(message)) throw broken('is an array (a batch), not one JSON-RPC message');
  if (!isObject(message)) throw broken('is not a JSON-RPC message');
  if (message.jsonrpc !== '2.0') throw broken('is not a JSON-RPC 2.0 message: it lacks "jsonrpc": "2.0"');
  const { id, result, error } = message;
  if (result === undefined && error === undefined) {
    if (typeof message.method === 'string') return { kind: 'aside', message, text };
    throw broken('has no result and no error');
  }
  if (result !== undefined && error !== undefined) throw broken('has both result and error');
  if (isObject(result)) return { kind: 'result', id, result, text };
  if (isRpcError(error)) {
    const { data } = (parseExact(text) as { error: RpcError }).error;
    return { kind: 'error', id, error: { ...error, data }, text };
  }
  throw broken(
    error === undefined ? 'has a result that is not an object' : 'has an error without a code and a message',
  );
}

/** Refuses an answer to some other request. An error may lack the id, when the server could not read it. */
export function matchAnswer(answer: Answer, request: Outgoing): Answer {
  if (answer.id === request.id || (answer.kind === 'error' && answer.id == null)) return answer;
  const ids = `its id is ${shown(answer.id)}, and the request's was ${shown(request.id)}`;
  throw new Fault('protocol', `wrong response id in the answer to ${request.method}: ${ids}`);
}
