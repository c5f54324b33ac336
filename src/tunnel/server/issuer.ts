import { hash, randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import type { Exchange, IssuerSettings, IssuerStep } from './settings.js';
import { ENDPOINT_PATH, type Json, type Reply } from './wire.js';

export const ISSUER_PATH = '/issuer';
export const TOKEN_PREFIX = 'tunnel-issued-';
export const CLIENT_ID = 'tunnel-client';
export const CLIENT_SECRET = `${TOKEN_PREFIX}client-secret`;

const LOOPBACK_ADDRESS = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?(\/[!-~]*)?$/;

interface IssuerRequest {
  url: URL;
  headers: IncomingHttpHeaders;
  text: string;
}

type Served = Pick<Exchange, 'step' | 'refusal' | 'struck'> & { reply: Reply };

class RefusedGrant extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

function ensure(holds: unknown, code: string, problem: string): asserts holds {
  if (!holds) throw new RefusedGrant(code, problem);
}

function newToken(): string {
  return `${TOKEN_PREFIX}${randomUUID()}`;
}

function registrationIn(text: string): Json {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}

/** A strict authorization server that approves each sound request at once, with no page for a person. */
export class Issuer {
  /** The authorization request that each unused code answers. */
  readonly #codes = new Map<string | null, URLSearchParams>();
  readonly #accessTokens = new Set<string | undefined>();
  readonly #refreshTokens = new Set<string | null | undefined>();
  readonly #lapsedAt = new Set<string>();

  constructor(private readonly settings: IssuerSettings) {}

  /** Whether a bearer token is good for a request with this method. */
  admits(token: string | undefined, method = ''): boolean {
    const { lapsesAt = [], lapsesAgain } = this.settings;
    if (!this.#accessTokens.has(token)) return false;
    if (!lapsesAt.includes(method) || (this.#lapsedAt.has(method) && !lapsesAgain)) return true;
    this.#lapsedAt.add(method);
    this.#accessTokens.delete(token);
    return false;
  }

  /** Undefined for a path that is none of the issuer's endpoints. */
  serve(request: IssuerRequest): Served | undefined {
    try {
      const { pathname } = request.url;
      if (pathname === `${ISSUER_PATH}/register`) return this.#register(request);
      if (pathname === `${ISSUER_PATH}/authorize`) return this.#authorize(request);
      return pathname === `${ISSUER_PATH}/token` ? this.#grant(request) : undefined;
    } catch (error) {
      if (!(error instanceof RefusedGrant)) throw error;
      const message = { error: error.code, error_description: error.message };
      const status = error.code === 'invalid_client' ? 401 : 400;
      return { reply: { status, message }, refusal: error.message, struck: false };
    }
  }

  #register({ text }: IssuerRequest): Served {
    const identity = this.settings.wantsBasic
      ? { client_secret: CLIENT_SECRET, token_endpoint_auth_method: 'client_secret_basic' }
      : { token_endpoint_auth_method: 'none' };
    const message = { ...registrationIn(text), client_id: CLIENT_ID, ...identity };
    return { reply: { status: 201, message }, struck: false };
  }

  #authorize({ url }: IssuerRequest): Served {
    const query = url.searchParams;
    const back = URL.parse(query.get('redirect_uri') ?? '');
    ensure(
      back && LOOPBACK_ADDRESS.test(back.href),
      'invalid_request',
      'The redirect_uri must be on loopback.',
    );
    ensure(query.get('code_challenge_method') === 'S256', 'invalid_request', 'Send an S256 code challenge.');
    this.#checkResource(query, url);
    const code = randomUUID();
    this.#codes.set(code, query);
    const healthy = { code, state: query.get('state'), iss: `${url.origin}${ISSUER_PATH}` };
    const { fields, struck } = this.#twisted('authorize', healthy);
    for (const [name, value] of Object.entries(fields))
      if (value != null) back.searchParams.set(name, `${value}`);
    return { reply: { status: 302, headers: { location: back.href } }, step: 'authorize', struck };
  }

  #grant({ url, headers, text }: IssuerRequest): Served {
    const form = new URLSearchParams(text);
    const step = this.#checkGrant(form);
    this.#checkClient(form, headers);
    this.#checkResource(form, url);
    const refresh_token = step === 'client_credentials' ? undefined : newToken();
    const healthy = { access_token: newToken(), token_type: 'Bearer', expires_in: 3600, refresh_token };
    const { fields, struck } = this.#twisted(step, healthy);
    this.#accessTokens.add(healthy.access_token);
    // A refresh token ends when another takes its place.
    if (fields.refresh_token) this.#refreshTokens.add(refresh_token).delete(form.get('refresh_token'));
    const status = (struck && this.settings.status) || 200;
    return { reply: { status, message: fields }, step, struck };
  }

  #checkGrant(form: URLSearchParams): IssuerStep {
    const type = form.get('grant_type');
    if (type === 'client_credentials' && this.settings.wantsBasic) return type;
    if (type === 'refresh_token') {
      ensure(
        this.#refreshTokens.has(form.get(type)),
        'invalid_grant',
        'The refresh token is unknown or used.',
      );
      return type;
    }
    ensure(type === 'authorization_code', 'unsupported_grant_type', 'The grant_type is not offered.');
    const asked = this.#codes.get(form.get('code'));
    this.#codes.delete(form.get('code'));
    ensure(asked, 'invalid_grant', 'The code is unknown or used.');
    const challenge = hash('sha256', form.get('code_verifier') ?? '', 'base64url');
    ensure(challenge === asked.get('code_challenge'), 'invalid_grant', 'The code_verifier does not fit.');
    ensure(
      form.get('redirect_uri') === asked.get('redirect_uri'),
      'invalid_grant',
      'The redirect_uri changed.',
    );
    return type;
  }

  #checkClient(form: URLSearchParams, { authorization }: IncomingHttpHeaders): void {
    if (!this.settings.wantsBasic) ensure(form.get('client_id'), 'invalid_client', 'Send the client_id.');
    else {
      const basic = `Basic ${btoa(`${CLIENT_ID}:${CLIENT_SECRET}`)}`;
      ensure(authorization === basic, 'invalid_client', 'Send the client secret by Basic authentication.');
    }
  }

  #checkResource(parameters: URLSearchParams, { origin }: URL): void {
    const isOurs = parameters.get('resource') === `${origin}${ENDPOINT_PATH}`;
    ensure(isOurs, 'invalid_target', "The resource parameter must be the MCP server's URL.");
  }

  #twisted(step: IssuerStep, healthy: Json): { fields: Json; struck: boolean } {
    const { at, changes } = this.settings;
    return at === step
      ? { fields: { ...healthy, ...changes }, struck: true }
      : { fields: healthy, struck: false };
  }
}
