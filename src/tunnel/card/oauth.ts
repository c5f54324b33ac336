import { ISSUER_PATH } from '../server/issuer.js';
import type { OAuthSite } from '../server/settings.js';
import { ENDPOINT_PATH, type Json } from '../server/wire.js';
import type { Trial } from './row.js';
import { MUST, policy } from './rules.js';

const ROOT_RESOURCE_METADATA = '/.well-known/oauth-protected-resource';
const RESOURCE_METADATA = `${ROOT_RESOURCE_METADATA}${ENDPOINT_PATH}`;
const ISSUER_METADATA = `/.well-known/oauth-authorization-server${ISSUER_PATH}`;

interface SiteChanges {
  resourcePath?: string;
  issuerPath?: string;
  advertised?: boolean;
  resource?: (origin: string) => Json;
  issuer?: (origin: string) => Json;
}

function resourceMetadata(origin: string): Json {
  return { resource: `${origin}${ENDPOINT_PATH}`, authorization_servers: [`${origin}${ISSUER_PATH}`] };
}

function issuerMetadata(origin: string): Json {
  const issuer = `${origin}${ISSUER_PATH}`;
  return {
    issuer,
    authorization_endpoint: `${issuer}/authorize`,
    token_endpoint: `${issuer}/token`,
    registration_endpoint: `${issuer}/register`,
    jwks_uri: `${issuer}/keys`,
    response_types_supported: ['code'],
    subject_types_supported: ['public'],
    id_token_signing_alg_values_supported: ['RS256'],
    code_challenge_methods_supported: ['S256'],
  };
}

/** Sound metadata with some changes. Every address in it is the tunnel's own. */
export function site(changes: SiteChanges): OAuthSite {
  const { resourcePath = RESOURCE_METADATA, issuerPath = ISSUER_METADATA, advertised = true } = changes;
  return {
    advertised: advertised ? resourcePath : undefined,
    decisive: changes.resource ? resourcePath : issuerPath,
    documents: (origin) => ({
      [resourcePath]: { ...resourceMetadata(origin), ...changes.resource?.(origin) },
      [issuerPath]: { ...issuerMetadata(origin), ...changes.issuer?.(origin) },
    }),
  };
}

function discovery(oauth: OAuthSite): Partial<Trial> {
  return { server: { oauth }, task: { action: 'probe' } };
}

export const OAUTH_HEALTHY: Trial[] = [
  {
    name: 'oauth-discovery',
    summary: "sound metadata, at a path that only the 401's header names",
    rule: MUST.findResourceMetadata,
    ...discovery(site({ resourcePath: '/metadata/resource' })),
  },
];

export const OAUTH_FAULTS: Trial[] = [
  {
    name: 'oauth-no-metadata',
    summary: 'the 401 points to resource metadata that does not exist',
    rule: MUST.resourceMetadata,
    ...discovery({ advertised: RESOURCE_METADATA, decisive: RESOURCE_METADATA, documents: () => ({}) }),
    red: {},
  },
  {
    name: 'oauth-no-issuer',
    summary: 'the resource metadata names no authorization server',
    rule: MUST.resourceMetadata,
    ...discovery(site({ resource: () => ({ authorization_servers: [] }) })),
    red: {},
  },
  {
    name: 'oauth-wrong-resource',
    summary: 'the resource metadata describes another endpoint',
    rule: policy('Metadata about another resource is not used (RFC 9728, section 3.3).'),
    ...discovery(site({ resource: (origin) => ({ resource: `${origin}/other` }) })),
    red: {},
  },
  {
    name: 'oauth-wrong-issuer',
    summary: "the authorization server's metadata names another issuer",
    rule: MUST.sameIssuer,
    ...discovery(site({ issuer: (origin) => ({ issuer: `${origin}/other` }) })),
    red: {},
  },
  {
    name: 'oauth-no-pkce',
    summary: 'the authorization server advertises no PKCE method',
    rule: MUST.pkce,
    ...discovery(site({ issuer: () => ({ code_challenge_methods_supported: undefined }) })),
    red: {},
  },
  {
    name: 'oauth-plain-pkce',
    summary: 'the authorization server offers only the plain PKCE method',
    rule: MUST.s256,
    ...discovery(site({ issuer: () => ({ code_challenge_methods_supported: ['plain'] }) })),
    red: {},
  },
];

export const OAUTH_ODDITIES: Trial[] = [
  {
    name: 'oauth-root-metadata',
    summary: 'the 401 names no metadata, which lies at the root well-known path',
    rule: MUST.findResourceMetadata,
    ...discovery(site({ resourcePath: ROOT_RESOURCE_METADATA, advertised: false })),
  },
  {
    name: 'oauth-openid-metadata',
    summary: "the authorization server's metadata lies only at the last OpenID path",
    rule: MUST.findIssuerMetadata,
    ...discovery(site({ issuerPath: `${ISSUER_PATH}/.well-known/openid-configuration` })),
  },
];
