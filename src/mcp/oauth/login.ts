import { randomBytes } from 'node:crypto';
import path from 'node:path';
import {
  computeScopeUnion,
  exchangeAuthorization,
  type OAuthClientInformationMixed,
  registerClient,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from '@modelcontextprotocol/client';
import { TrvsError } from '../../core/errors.js';
import type { Access } from '../access.js';
import { urlOf } from '../credentials.js';
import { within } from '../deadline.js';
import { excerpt, Fault } from '../fault.js';
import { withLock } from '../lock.js';
import { expandEntry } from '../servers/variables.js';
import type { Target } from '../target.js';
import { type Callback, openBrowser, openCallback } from './callback.js';
import { requestOwnToken } from './client-credentials.js';
import { type Discovery, discover } from './discovery.js';
import { oauthFetch, oauthStep } from './fetch.js';
import { type Grant, keepClientSecret, type Login, loginFile, saveLogin, usableLogin } from './store.js';

export interface LoginOptions {
  scope?: string;
  issuer?: string;
  clientId?: string;
  clientMetadataUrl?: string;
  port: number;
  browser: boolean;
  /** Seconds to wait for the person. */
  wait: number;
  say: (message: string) => void;
}

export type ClientLoginOptions = Pick<LoginOptions, 'scope' | 'issuer' | 'clientId'> & { clientKey?: string };

export function loginUrlOf(target: Target): URL {
  if ('url' in target.entry)
    return urlOf(target.saved ? expandEntry({ url: target.entry.url }) : target.entry);
  throw new TrvsError('USAGE_INVALID', `${target.name} is a local command. Only HTTP servers have a login.`);
}

/** The authorization code flow with PKCE. An earlier login stays until the new tokens are in hand. */
export async function logIn(url: URL, access: Access, options: LoginOptions): Promise<void> {
  const discovery = await discover(url, access, options);
  const { metadata, resource } = discovery;
  const scope = scopeFor(discovery, options.scope, usableLogin(url));
  const callback = await openCallback(options.port, options.say);
  try {
    const client = await clientFor(discovery, scope, callback.redirectUrl, access, options);
    const grant: Grant = { server_url: url.href, resource, metadata, client, scope };
    const approval = await approve(grant, callback, options);
    const exchange = {
      ...approval,
      metadata,
      resource,
      clientInformation: client,
      fetchFn: oauthFetch(access),
    };
    const tokens = await oauthStep('exchanging the code', () =>
      exchangeAuthorization(metadata.issuer, exchange),
    );
    await withLock(loginFile(url), () => saveLogin(grant, tokens));
  } finally {
    callback.close();
  }
}

/** The client credentials grant, for a job that runs with no person. */
export async function logInAsClient(url: URL, access: Access, options: ClientLoginOptions): Promise<void> {
  const { clientId: client_id, clientKey } = options;
  const client_secret = clientKey ? undefined : process.env.MCP_CLIENT_SECRET?.trim();
  if (!client_id || !(clientKey || client_secret)) {
    const needs = '--client-id, and either its secret in MCP_CLIENT_SECRET or --client-key';
    throw new TrvsError('USAGE_INVALID', `--client-credentials needs ${needs}.`);
  }
  const { metadata, resource, scope } = await discover(url, access, { ...options, clientCredentials: true });
  const grant: Grant = {
    server_url: url.href,
    resource,
    metadata,
    client: { client_id, client_secret },
    scope: options.scope ?? scope,
    grant_type: 'client_credentials',
    key_file: clientKey && path.resolve(clientKey),
  };
  const tokens = await requestOwnToken(grant, access);
  await withLock(loginFile(url), () => saveLogin(grant, tokens));
}

/** A scope that the user asks for adds to what an earlier login at this issuer was granted. */
function scopeFor({ scope, metadata }: Discovery, asked?: string, earlier?: Login): string | undefined {
  const granted = earlier?.metadata.issuer === metadata.issuer ? earlier.scope : undefined;
  const wanted = computeScopeUnion(granted, asked ?? scope);
  const offersRefresh = wanted && metadata.scopes_supported?.includes('offline_access');
  return offersRefresh ? computeScopeUnion(wanted, 'offline_access') : wanted;
}

async function clientFor(
  { metadata }: Discovery,
  scope: string | undefined,
  redirectUrl: string,
  access: Access,
  { clientId, clientMetadataUrl }: LoginOptions,
): Promise<OAuthClientInformationMixed> {
  if (clientId) return { client_id: clientId, client_secret: process.env.MCP_CLIENT_SECRET || undefined };
  if (clientMetadataUrl && metadata.client_id_metadata_document_supported)
    return { client_id: clientMetadataUrl };
  if (!metadata.registration_endpoint) {
    throw new Fault(
      'auth',
      'the authorization server offers no registration; pass --client-id for a client that it knows',
    );
  }
  const isPublic = metadata.token_endpoint_auth_methods_supported?.includes('none') ?? true;
  const clientMetadata = {
    client_name: 'trvs',
    application_type: 'native',
    redirect_uris: [redirectUrl],
    grant_types: ['authorization_code', 'refresh_token'],
    response_types: ['code'],
    token_endpoint_auth_method: isPublic ? 'none' : undefined,
  };
  return oauthStep('registering the client', () =>
    registerClient(metadata.issuer, { metadata, clientMetadata, scope, fetchFn: oauthFetch(access) }),
  );
}

/** Sends the person to the issuer, and accepts only the answer to this very request, from that issuer. */
async function approve(
  { metadata, client, scope, resource }: Grant,
  callback: Callback,
  options: LoginOptions,
) {
  keepClientSecret(client);
  const { redirectUrl } = callback;
  const state = randomBytes(24).toString('base64url');
  const request = { metadata, clientInformation: client, redirectUrl, scope, state, resource };
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, request);
  options.say(`Open this address to log in:\n\n${authorizationUrl.href}\n`);
  options.say('If the browser runs on another machine, paste here the address that it ends on.');
  if (options.browser) openBrowser(authorizationUrl);

  const silence = (): Fault => new Fault('auth', `timed out after ${options.wait} s waiting for the browser`);
  const query = await within(options.wait, callback.query, silence);
  if (query.get('state') !== state)
    throw new Fault('auth', "the answer's state is not the one that this login sent");
  const iss = query.get('iss') ?? undefined;
  const issParameterSupported = metadata.authorization_response_iss_parameter_supported === true;
  await oauthStep("checking the answer's iss", () =>
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata.issuer, issParameterSupported }),
  );
  const authorizationCode = query.get('code');
  if (authorizationCode) return { authorizationCode, codeVerifier, iss, redirectUri: redirectUrl };
  const refusal = excerpt(`${query.get('error')} ${query.get('error_description') ?? ''}`);
  throw new Fault('auth', `the authorization server refused the login: ${refusal}`);
}
