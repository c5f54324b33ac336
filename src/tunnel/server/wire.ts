import type { IncomingHttpHeaders } from 'node:http';

export type Json = Record<string, unknown>;

/** Newest first. */
export const LEGACY_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26'];
export const MODERN_VERSION = '2026-07-28';
export const VERSION_KEY = 'io.modelcontextprotocol/protocolVersion';
export const CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
export const ENDPOINT_PATH = '/mcp';

export const RPC_CODE = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
};

/** A request has an id and a method, a notification only a method, a response only an id. */
export interface Message {
  id?: string | number;
  method?: string;
  params: Json;
  /** Why the text was no JSON-RPC message. */
  defect?: RefusedRequest;
}

/** What reached the server. A line on stdio has no verb and no headers. */
export interface Arrival {
  text: string;
  verb?: string;
  headers?: IncomingHttpHeaders;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  /** A JSON-RPC message, for the transport to frame. */
  message?: Json;
  /** Written as they are, one at a time. A promise holds back what follows it. */
  pieces?: (string | Uint8Array | Promise<unknown>)[];
  /** `cut` breaks the connection, or ends a stdio server. `never` leaves the reply open. */
  ending?: 'cut' | 'never';
  stderr?: string;
}

/** The server's own enforcement turned a request down. `reason` names the check that it failed. */
export class RefusedRequest extends Error {
  constructor(
    readonly reason: string,
    readonly status: number,
    message: string,
    readonly code = RPC_CODE.invalidRequest,
    readonly data: Json = {},
  ) {
    super(message);
  }
}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function malformed(problem: string, code?: number): Message {
  return { params: {}, defect: new RefusedRequest('message', 400, problem, code) };
}

export function readMessage(text: string): Message {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return malformed('The message is not JSON.', RPC_CODE.parse);
  }
  if (!isObject(value) || value.jsonrpc !== '2.0') return malformed('Send one JSON-RPC 2.0 object.');
  const { id, method, params = {} } = value;
  if (id !== undefined && typeof id !== 'string' && !Number.isInteger(id)) {
    return malformed('An id is a string or an integer.');
  }
  const isResponse = method === undefined && ('result' in value || 'error' in value);
  if (typeof method !== 'string' && !isResponse) return malformed('The message names no method.');
  if (!isObject(params)) return malformed('The params are not an object.');
  return { id, method, params } as Message;
}

export function resultOf(request: Message, result: unknown): Json {
  return { jsonrpc: '2.0', id: request.id, result };
}

export function errorOf(request: Message, code: number, message: string, data?: Json): Json {
  return { jsonrpc: '2.0', id: request.id, error: { code, message, data } };
}

export function eventOf(message: Json): string {
  return `event: message\ndata: ${JSON.stringify(message)}\n\n`;
}

export function lineOf(message: Json): string {
  return `${JSON.stringify(message)}\n`;
}

/** A reply of exact bytes over HTTP. */
export function body(type: string, pieces: Reply['pieces'], rest: Reply = {}): Reply {
  return { headers: { 'content-type': type }, pieces, ...rest };
}

export function stream(pieces: Reply['pieces'], ending?: Reply['ending']): Reply {
  return body('text/event-stream', pieces, { ending });
}
