import { fetchToken, type OAuthClientProvider, type OAuthTokens } from '@modelcontextprotocol/client';
import type { Access } from '../access.js';
import { clientAuthentication } from './client-authentication.js';
import { oauthFetch, oauthStep } from './fetch.js';
import { type Grant, keepClientSecret } from './store.js';

/** The client credentials grant: a token for the client itself. It has no refresh, and is asked for again. */
export function requestOwnToken(grant: Grant, access: Access): Promise<OAuthTokens> {
  const { metadata, client, resource, scope } = grant;
  keepClientSecret(client);
  // All that fetchToken reads of a provider.
  const provider: Partial<OAuthClientProvider> = {
    clientMetadata: { redirect_uris: [] },
    clientInformation: () => undefined,
    addClientAuthentication: clientAuthentication(grant, metadata.token_endpoint_auth_methods_supported),
    prepareTokenRequest: () =>
      new URLSearchParams({ grant_type: 'client_credentials', ...(scope && { scope }) }),
  };
  return oauthStep('asking for a token with the client credentials', () =>
    fetchToken(provider as OAuthClientProvider, metadata.issuer, {
      metadata,
      resource,
      fetchFn: oauthFetch(access),
    }),
  );
}
