import fs from 'node:fs';
import path from 'node:path';
import type {
  AuthorizationServerMetadata,
  OAuthClientInformationMixed,
  OAuthTokens,
} from '@modelcontextprotocol/client';
import { writeFileAtomic } from '../../core/atomic.js';
import { sha256 } from '../../core/ids.js';
import { userFolder } from '../../core/locations.js';
import { isObject } from '../exact-json.js';
import { Fault, shown } from '../fault.js';
import { keepSecret } from '../masking.js';
import { readOwnFile } from '../user-file.js';

/** What a refresh needs: it goes to the issuer of the login, whatever the server says later. */
export interface Grant {
  server_url: string;
  /** As the server's metadata spells it: a slash added by URL parsing makes it another resource. */
  resource: string;
  metadata: AuthorizationServerMetadata;
  client: OAuthClientInformationMixed;
  scope?: string;
  refresh_token?: string;
  /** Absent from the login of a person. */
  grant_type?: 'client_credentials';
  /** The private key that the client signs with, in place of a secret. */
  key_file?: string;
}

export interface Login extends Grant {
  access_token: string;
  /** In milliseconds since 1970, a little before the token expires. */
  renew_at?: number;
}

function loginsFolder(): string {
  return path.join(userFolder('STATE'), 'mcp-logins');
}

/** One file for each server URL, so that a token can reach no other. */
export function loginFile(url: URL | string): string {
  const { origin, pathname, search } = new URL(url);
  const key = sha256(`${origin}${pathname.replace(/\/$/, '')}${search}`);
  return path.join(loginsFolder(), `${key}.json`);
}

export function keepClientSecret({ client_id, client_secret }: OAuthClientInformationMixed): void {
  keepSecret(client_secret);
  // As Basic authentication spells it.
  if (client_secret) keepSecret(Buffer.from(`${client_id}:${client_secret}`).toString('base64'));
}

function withSecretsKept(login: Login): Login {
  for (const secret of [login.access_token, login.refresh_token]) keepSecret(secret);
  keepClientSecret(login.client);
  return login;
}

export function hasLogin(url: URL): boolean {
  return fs.existsSync(loginFile(url));
}

export function readLogin(url: URL | string): Login | undefined {
  // Naming the file takes node:crypto, which is slow to load.
  const login = fs.existsSync(loginsFolder()) ? readOwnFile(loginFile(url)) : undefined;
  if (login === undefined) return undefined;
  if (
    isObject(login) &&
    typeof login.access_token === 'string' &&
    isObject(login.client) &&
    isObject(login.metadata)
  ) {
    return withSecretsKept(login as unknown as Login);
  }
  throw new Fault('auth', `the stored login ${loginFile(url)} is damaged; run trvs mcp logout, then login`);
}

function assertUsable({ access_token, token_type }: OAuthTokens): void {
  if (token_type.toLowerCase() !== 'bearer')
    throw new Fault(
      'auth',
      `the issuer gave a token of the type ${shown(token_type)}, and only Bearer is supported`,
    );
  if (!/^[!-~]+$/.test(access_token))
    throw new Fault('auth', 'the issuer gave an access token that is empty, or more than visible ASCII');
}

/** Stores new tokens. The caller holds the file's lock. */
export async function saveLogin(grant: Grant, tokens: OAuthTokens): Promise<Login> {
  assertUsable(tokens);
  const { access_token, refresh_token = grant.refresh_token, scope = grant.scope, expires_in } = tokens;
  const renew_at = expires_in ? Date.now() + 1000 * (expires_in - Math.min(30, expires_in / 10)) : undefined;
  const login = withSecretsKept({ ...grant, access_token, refresh_token, scope, renew_at });
  await writeFileAtomic(loginFile(grant.server_url), JSON.stringify(login), 0o600);
  return login;
}

export function isFresh(login: Login): boolean {
  return login.renew_at === undefined || Date.now() < login.renew_at;
}

export function isRenewable(login: Login): boolean {
  return Boolean(login.refresh_token) || login.grant_type === 'client_credentials';
}

/** The stored login, unless it is damaged: logging in or out is how that is mended. */
export function usableLogin(url: URL): Login | undefined {
  try {
    return readLogin(url);
  } catch {
    return undefined;
  }
}
