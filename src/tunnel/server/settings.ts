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

/** The authorization request, or a grant at the token endpoint. */
export type IssuerStep = 'authorize' | 'authorization_code' | 'refresh_token' | 'client_credentials';

export interface IssuerSettings {
  /** The step that a client has to reach to meet what this issuer is about. */
  at: IssuerStep;
  /** Laid over the healthy answer to that step. */
  changes?: Json;
  status?: number;
  /** Clients have a secret, and send it by Basic authentication. */
  wantsBasic?: boolean;
  /** An access token ends at the first request with each of these methods. */
  lapsesAt?: string[];
  /** And at each later one. */
  lapsesAgain?: boolean;
}

/** The public OAuth metadata of a server that wants a login. */
export interface OAuthSite {
  /** The path that the 401's challenge gives as `resource_metadata`. */
  advertised?: string;
  /** The path that a client has to ask for to meet what this site is about. */
  decisive?: string;
  /** Without it, no token is ever issued. */
  issuer?: IssuerSettings;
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
  /** False for a server with resources and prompts alone. */
  tools?: false;
  twist?: Twist;
  oauth?: OAuthSite;
}

/** One request and what became of it, as the server saw them. It holds no credential. */
export interface Exchange {
  verb?: string;
  /** The JSON-RPC method, or the path of a request that carried no message. */
  subject: string;
  /** The name of the tool or the prompt. */
  tool?: string;
  step?: IssuerStep;
  cursor?: string;
  status?: number;
  refusal?: string;
  /** The twist, the decisive OAuth document or the issuer's decisive step gave the reply. */
  struck: boolean;
}

export type Observer = (exchange: Exchange) => void;
