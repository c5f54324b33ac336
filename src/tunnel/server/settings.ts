import type { IncomingHttpHeaders } from 'node:http';
import type { Json, Message, Reply } from './wire.js';

export type Era = 'legacy' | 'modern' | 'both';

/** A request that a twist may answer in the healthy server's place. */
export interface Turn {
  request: Message;
  headers: IncomingHttpHeaders;
  /** What the healthy server would send, and the result in it. */
  response: Json;
  result: Json;
  /** How often the twist has struck before. */
  strikes: number;
  endSession(): void;
  /** Settles when the client answers the server's request with this id. */
  answerTo(id: string): Promise<unknown>;
}

/** One departure from the healthy server: a fault, or something odd but legal. */
export interface Twist {
  /** The methods that it strikes once the server has accepted them. `any` strikes even what it refuses. */
  at: string[] | 'any';
  /** No reply leaves the healthy one. */
  reply(turn: Turn): Reply | undefined;
}

/** The public OAuth metadata of a server that wants a login. */
export interface OAuthSite {
  /** The path that the 401's challenge gives as `resource_metadata`. */
  advertised?: string;
  /** The path that a client has to ask for to meet what this site is about. */
  decisive: string;
  documents(origin: string): Record<string, Json>;
}

export interface ServerSettings {
  stdio?: boolean;
  /** `legacy` unless given. */
  era?: Era;
  sse?: boolean;
  /** Legacy HTTP keeps sessions unless this is false. */
  session?: boolean;
  token?: string;
  twist?: Twist;
  oauth?: OAuthSite;
}

/** One request and what became of it, as the server saw them. It holds no credential. */
export interface Exchange {
  verb?: string;
  /** The JSON-RPC method, or the path of a request that carried no message. */
  subject: string;
  tool?: string;
  cursor?: string;
  status?: number;
  refusal?: string;
  /** The twist, or the decisive OAuth document, gave the reply. */
  struck: boolean;
}

export type Observer = (exchange: Exchange) => void;
