import fs from 'node:fs';
import type { OAuthMetadata } from '@modelcontextprotocol/client';
import { messageOf } from '../../core/errors.js';
import type { Access } from '../access.js';
import { excerpt } from '../fault.js';
import { withLock } from '../lock.js';
import { errorIn } from '../wire/http-refusal.js';
import { clientAuthentication } from './client-authentication.js';
import { describeIssuer } from './discovery.js';
import { oauthFetch } from './fetch.js';
import { hasLogin, type Login, loginFile, usableLogin } from './store.js';

export interface Logout {
  removed: boolean;
  /** True only when the issuer agreed. */
  revoked: boolean;
  /** Why a removed login was not revoked. */
  reason?: string;
}

/** Forgets the stored login, and asks its issuer to revoke it. */
export async function logOut(url: URL, access: Access): Promise<Logout> {
  if (!hasLogin(url)) return { removed: false, revoked: false };
  const login = await withLock(loginFile(url), async () => {
    const stored = usableLogin(url);
    fs.rmSync(loginFile(url), { force: true });
    return stored;
  });
  try {
    if (!login) throw new Error('the stored login was damaged');
    await revokeLogin(login, access);
    return { removed: true, revoked: true };
  } catch (error) {
    return { removed: true, revoked: false, reason: excerpt(messageOf(error), 400) };
  }
}

async function revokeLogin(login: Login, access: Access): Promise<void> {
  const stored = login.metadata as OAuthMetadata;
  // A login may be older than the endpoint, or have been stored without it.
  const metadata = stored.revocation_endpoint
    ? stored
    : ((await describeIssuer(stored.issuer, access)) as OAuthMetadata);
  const endpoint = metadata.revocation_endpoint;
  if (typeof endpoint !== 'string') throw new Error('it publishes no revocation endpoint');
  const methods =
    metadata.revocation_endpoint_auth_methods_supported ?? metadata.token_endpoint_auth_methods_supported;

  const revoke = async (token: string, token_type_hint: string): Promise<void> => {
    const headers = new Headers({ 'content-type': 'application/x-www-form-urlencoded' });
    const body = new URLSearchParams({ token, token_type_hint });
    await clientAuthentication(login, methods)(headers, body, endpoint, metadata);
    const response = await oauthFetch(access)(endpoint, { method: 'POST', headers, body });
    const said = await response.text();
    if (!response.ok || errorIn(said) !== undefined)
      throw new Error(`it answered HTTP ${response.status} ${said}`);
  };
  if (!login.refresh_token) return revoke(login.access_token, 'access_token');
  await revoke(login.refresh_token, 'refresh_token');
  // An issuer need not end the access token with the refresh token, nor be able to revoke one at all.
  await revoke(login.access_token, 'access_token').catch(() => {});
}
