import type { Exchange, ServerSettings, Turn, Twist } from '../server/settings.js';
import { errorOf, type Json, type Reply, RPC_CODE, resultOf } from '../server/wire.js';
import type { Rule } from './rules.js';

type Layer = 'process' | 'connection' | 'http' | 'auth' | 'protocol' | 'tool';

export type ClientTask =
  | { action: 'check' | 'list' | 'list-all' | 'probe' | 'login' }
  | { action: 'call'; tool: string; args: Json; dclass?: 'D0' | 'D1' }
  | { action: 'read'; uri: string }
  | { action: 'prompt'; prompt: string; args: Json };

/** What trvs's own client has to say about a red. Other clients answer with their exit code alone. */
export interface Blame {
  /** OAuth discovery comes before any gate. */
  gate?: 1 | 2 | 3 | 4;
  /** Any one of these. A fault can lie on the border of two layers. */
  layers?: Layer[];
  /** A fact from the wire that the cause has to hold. */
  fact?: string;
}

/** The `--json` document of trvs's own client. */
export interface OwnAnswer {
  ok?: unknown;
  gate?: unknown;
  layer?: unknown;
  cause?: unknown;
  receipt?: { dclass?: unknown; declared?: unknown; result_digest?: unknown };
  result?: { content?: { text?: unknown }[] };
}

interface RequestPattern {
  what: string;
  matches(exchange: Exchange): boolean;
}

interface Described {
  name: string;
  summary: string;
  rule: Rule;
  server?: ServerSettings;
}

/** A row that runs the client against one server. */
export interface Trial extends Described {
  /** `check` unless given. */
  task?: ClientTask;
  credential?: 'token' | 'missing-file' | 'client-secret';
  /** Options of trvs's own client. Other clients skip a row that has them. */
  ownOptions?: string[];
  /** Without it, the row expects a green. */
  red?: Blame;
  /** Only the client's own timeout can end this row. */
  silent?: boolean;
  /** Text that any client has to print. */
  shows?: string;
  /** Texts that trvs's own report has to hold. */
  reports?: string[];
  /** A request that the client has to send. */
  includes?: RequestPattern;
  /** A request that it must not send. */
  excludes?: RequestPattern;
  /** A client may never meet this twist. The row is then skipped, with this reason. */
  unlessMet?: string;
  /** Judges the receipts of repeated calls, and says what is wrong with them. */
  receipts?: { calls: number; problem(reports: OwnAnswer[]): string | undefined };
}

export interface ProbeRequest {
  headers: Record<string, string | undefined>;
  message: Json & { params: Json };
}

/** A row that runs no client: the tunnel spoils a good request and expects its server to refuse it. */
export interface Control extends Described {
  spoil(request: ProbeRequest): ProbeRequest;
  skipsNotification?: boolean;
  refused: { status: number; reason: string };
}

export type Group = 'healthy' | 'fault' | 'oddity' | 'control';
export type Row = (Trial | Control) & { group: Group };

export const ECHO_TEXT = 'through-the-tunnel';
export const CALL_ECHO = { action: 'call', tool: 'echo', args: { text: ECHO_TEXT } } satisfies ClientTask;
/** `now` has no output schema, so a client has only the result itself to go by. */
export const CALL_NOW = { action: 'call', tool: 'now', args: {} } satisfies ClientTask;
export const SERVER_ERROR = 'the tunnel refuses on purpose';

export function at(method: string, reply: Twist['reply']): Twist {
  return { at: [method], reply };
}

export function atAnyRequest(reply: Twist['reply']): Twist {
  return { at: 'any', reply };
}

/** A reply with the healthy result, these fields replaced. */
export function changed({ request, result }: Turn, fields: Json): Reply {
  return { message: resultOf(request, { ...result, ...fields }) };
}

export function rpcError({ request }: Turn, status = 200, code = RPC_CODE.internal, data?: Json): Reply {
  return { status, message: errorOf(request, code, SERVER_ERROR, data) };
}

export function loseSession({ request, endSession }: Turn): Reply {
  endSession();
  return { status: 404, message: errorOf(request, RPC_CODE.invalidRequest, 'Session not found') };
}

export function firstHalf(text: string): string {
  return text.slice(0, text.length / 2);
}
