import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthProtectedResourceMetadata,
  resourceUrlFromServerUrl,
} from '@modelcontextprotocol/client';
import type { Access } from '../access.js';
import type { JsonObject } from '../exact-json.js';
import { Fault, shown } from '../fault.js';
import { urlTarget } from '../target.js';
import { visit } from '../visit.js';
import { oauthFetch, oauthStep, requirePrivateChannel } from './fetch.js';

/** What a server and its issuer say in public. */
export interface Discovery {
  /** Whether the server refused a visit without a credential. */
  isProtected: boolean;
  resource: string;
  /** The scope that the refusal named, or else all that the server's metadata lists. */
  scope?: string;
  metadata: AuthorizationServerMetadata;
}

interface DiscoveryOptions {
  issuer?: string;
  /** The login is the client's own, with no person and no browser. */
  clientCredentials?: boolean;
}

/** Follows a server's refusal to its issuer, sending no credential. Throws where a login would be unsafe. */
export async function discover(
  url: URL,
  access: Access,
  { issuer: givenIssuer, clientCredentials }: DiscoveryOptions = {},
): Promise<Discovery> {
  requirePrivateChannel(url, 'the server');
  const { fault } = await visit(urlTarget(url.href), { ...access, tokens: 'none' }, () => {});
  if (fault?.layer === 'connection' || fault?.layer === 'tls') throw fault;
  const headers = { 'www-authenticate': fault?.facts.challenge ?? '' };
  const challenge = extractWWWAuthenticateParams(new Response(null, { headers }));

  const described = await describeResource(url, challenge.resourceMetadataUrl, access, givenIssuer);
  const issuer = givenIssuer ?? described.authorization_servers?.[0];
  if (!issuer) throw new Fault('auth', 'the protected resource metadata names no authorization server');
  const metadata = await describeIssuer(issuer, access);
  (clientCredentials ? assertOffersClientCredentials : assertOffersCodeFlow)(metadata);
  requirePrivateChannel(metadata.token_endpoint, 'the token endpoint');
  return {
    isProtected: fault?.layer === 'auth',
    resource: described.resource,
    scope: challenge.scope ?? (described.scopes_supported?.join(' ') || undefined),
    metadata,
  };
}

async function describeResource(
  url: URL,
  resourceMetadataUrl: URL | undefined,
  access: Access,
  givenIssuer?: string,
): Promise<OAuthProtectedResourceMetadata> {
  const requestedResource = resourceUrlFromServerUrl(url);
  const described = await oauthStep('reading the protected resource metadata', () =>
    discoverOAuthProtectedResourceMetadata(url, { resourceMetadataUrl }, oauthFetch(access)),
  ).catch((fault: Fault) => {
    if (givenIssuer) return { resource: `${url.origin}${url.pathname}` };
    throw new Fault(fault.layer, `${fault.message} (where a server has none, name its issuer with --issuer)`);
  });
  if (checkResourceAllowed({ requestedResource, configuredResource: described.resource })) return described;
  throw new Fault(
    'auth',
    `the metadata describes another resource, ${shown(described.resource)}, not this server`,
  );
}

/**
 * An issuer's metadata. The SDK drops the revocation fields of an OpenID document, and wants the code flow's
 * fields even of an issuer that serves only machines, so the document is seen here on its way.
 */
export async function describeIssuer(issuer: string, access: Access): Promise<AuthorizationServerMetadata> {
  let published: JsonObject = {};
  const fetchFn: FetchLike = async (address, init) => {
    const response = await oauthFetch(access)(address, init);
    if (!response.ok) return response;
    published = (await response.json()) as JsonObject;
    return Response.json({ authorization_endpoint: issuer, response_types_supported: [], ...published });
  };
  const metadata = await oauthStep('reading the authorization server metadata', () =>
    discoverAuthorizationServerMetadata(issuer, { fetchFn }),
  );
  if (!metadata) throw new Fault('auth', `the authorization server ${shown(issuer)} publishes no metadata`);
  const { authorization_endpoint, revocation_endpoint, revocation_endpoint_auth_methods_supported } =
    published;
  return Object.assign(metadata, {
    authorization_endpoint,
    revocation_endpoint,
    revocation_endpoint_auth_methods_supported,
  });
}

function assertOffersCodeFlow(metadata: AuthorizationServerMetadata): void {
  if (!metadata.response_types_supported.includes('code') || !metadata.authorization_endpoint) {
    const advice = metadata.grant_types_supported?.includes('client_credentials')
      ? '; try --client-credentials'
      : '';
    throw new Fault('auth', `the authorization server does not offer the authorization code flow${advice}`);
  }
  const methods = metadata.code_challenge_methods_supported;
  if (!methods?.includes('S256')) {
    const listed = `code_challenge_methods_supported is ${shown(methods)}`;
    throw new Fault('auth', `the authorization server does not offer PKCE with S256: ${listed}`);
  }
  requirePrivateChannel(metadata.authorization_endpoint, 'the authorization endpoint');
}

function assertOffersClientCredentials({ grant_types_supported: grants }: AuthorizationServerMetadata): void {
  if (!grants || grants.includes('client_credentials')) return;
  throw new Fault(
    'auth',
    `the authorization server does not offer the client credentials grant, only ${shown(grants)}`,
  );
}

/** What `login --probe` reports. */
export function summaryOf({ isProtected, resource, scope, metadata }: Discovery): Record<string, unknown> {
  return {
    asks_for_credential: isProtected,
    resource,
    scope: scope ?? null,
    issuer: metadata.issuer,
    authorization_endpoint: metadata.authorization_endpoint,
    token_endpoint: metadata.token_endpoint,
    registration_endpoint: metadata.registration_endpoint ?? null,
    client_metadata_documents: metadata.client_id_metadata_document_supported === true,
    pkce_methods: metadata.code_challenge_methods_supported,
    grant_types: metadata.grant_types_supported ?? null,
    sends_iss: metadata.authorization_response_iss_parameter_supported === true,
  };
}
