import { printableLine } from '../core/text.js';
import { stringifyExact } from './exact-json.js';
import { masked } from './masking.js';

export type Layer =
  'process' | 'connection' | 'tls' | 'http' | 'auth' | 'protocol' | 'tool' | 'resource' | 'prompt';

/** 1: a configured credential is present. 2: the handshake. 3: the lists. 4: a call, a read or a prompt. */
export type Gate = 1 | 2 | 3 | 4;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

/** Why one more try, with a new handshake, can succeed. */
export type Retry = 'session-expired' | 'process-exited' | 'late-discovery' | 'old-sse';

interface FaultFacts {
  status?: number;
  rpcError?: RpcError;
  /** The WWW-Authenticate header of a refusal. */
  challenge?: string;
  /** The scope that the refusal asks for. */
  scope?: string;
  retry?: Retry;
  /** The gate at fault, where the fault shows only at a later one. */
  gate?: Gate;
}

/** Something wrong with a server or the way to it. It makes a red verdict, where a TrvsError makes none. */
export class Fault extends Error {
  override readonly name = 'Fault';

  constructor(
    readonly layer: Layer,
    cause: string,
    readonly facts: FaultFacts = {},
  ) {
    super(cause);
  }
}

export interface Red {
  ok: false;
  gate: Gate;
  layer: Layer;
  cause: string;
}

export function redOf(gate: Gate, { layer, message }: Fault): Red {
  return { ok: false, gate, layer, cause: printableLine(masked(message)) };
}

export function redLine({
  gate,
  layer,
  cause,
}: {
  gate?: Gate;
  layer?: Layer | null;
  cause?: string | null;
}): string {
  return `mcp RED gate${gate} ${layer}: ${cause}`;
}

/** The start of a server's text as one line. Secrets go first, so that the cut leaves no half of one. */
export function excerpt(text: string, limit = 200): string {
  const flat = masked(text.slice(0, 65_536)).replace(/\s+/g, ' ').trim();
  return printableLine(flat.length > limit ? `${flat.slice(0, limit).toWellFormed()}…` : flat);
}

/** The start of a JSON value, for a message. */
export function shown(value: unknown): string {
  return value === undefined ? 'missing' : excerpt(stringifyExact(value), 100);
}
