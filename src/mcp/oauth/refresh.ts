import { refreshAuthorization } from '@modelcontextprotocol/client';
import type { Access } from '../access.js';
import { Fault } from '../fault.js';
import { withLock } from '../lock.js';
import { requestOwnToken } from './client-credentials.js';
import { oauthFetch, oauthStep } from './fetch.js';
import { isFresh, type Login, loginFile, readLogin, saveLogin } from './store.js';

/**
 * Replaces an access token. An issuer that rotates refresh tokens ends the login when one is used twice,
 * so processes take turns, and each first looks whether the one before it has done the work.
 */
export function refreshLogin(stale: Login, access: Access): Promise<Login> {
  return withLock(loginFile(stale.server_url), async () => {
    const login = readLogin(stale.server_url);
    if (login && login.access_token !== stale.access_token && isFresh(login)) return login;
    if (login?.grant_type === 'client_credentials')
      return saveLogin(login, await requestOwnToken(login, access));
    if (!login?.refresh_token) throw new Fault('auth', 'the stored login has ended; run trvs mcp login');
    const { metadata, client: clientInformation, refresh_token: refreshToken, resource } = login;
    const request = { metadata, clientInformation, refreshToken, resource, fetchFn: oauthFetch(access) };
    const step = 'refreshing the stored login (trvs mcp login makes a new one)';
    return saveLogin(login, await oauthStep(step, () => refreshAuthorization(metadata.issuer, request)));
  });
}
