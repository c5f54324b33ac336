import { generateKeyPairSync } from 'node:crypto';
import Provider from 'oidc-provider';
import { vi } from 'vitest';
import { listen, scripted } from './server.js';

const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

export const clientKey = generateKeyPairSync('ec', { namedCurve: 'P-256' });
const MACHINE = { grant_types: ['client_credentials'], response_types: [], redirect_uris: [] };
const CLIENTS = [
  { ...MACHINE, client_id: 'by-secret', client_secret: 'the-machine-secret' },
  {
    ...MACHINE,
    client_id: 'by-key',
    token_endpoint_auth_method: 'private_key_jwt',
    jwks: { keys: [clientKey.publicKey.export({ format: 'jwk' })] },
  },
];

function configuration() {
  const getResourceServerInfo = (_, audience) => ({ scope: 'mcp', audience, accessTokenFormat: 'opaque' });
  return {
    jwks: { keys: [key] },
    clients: CLIENTS,
    cookies: { keys: ['for tests'] },
    scopes: ['openid', 'offline_access', 'mcp'],
    ttl: {
      AccessToken: 3600,
      ClientCredentials: 3600,
      RefreshToken: 3600,
      Grant: 3600,
      Interaction: 3600,
      Session: 3600,
    },
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo },
    },
  };
}

async function approve(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: 'user', clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, 'mcp');
  const result = { login: { accountId: 'user' }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

/**
 * An MCP server behind oidc-provider, which rotates refresh tokens and ends a login whose token is reused.
 * The resource is the bare origin, so a client that adds a slash gets a token for another audience.
 */
export async function protectedServer({ described = {}, advertised = {}, onlyOpenId = false } = {}) {
  // The provider reminds its users, at each start, that these settings are for development.
  for (const level of ['warn', 'info']) vi.spyOn(console, level).mockImplementation(() => {});
  const issuer = await listen((request, response) =>
    request.url.startsWith('/interaction') ? approve(provider, request, response) : handle(request, response),
  );
  const provider = new Provider(issuer, configuration());
  provider.use(async (context, next) => {
    if (onlyOpenId && context.path.includes('oauth-authorization-server')) return;
    await next();
    if (context.path.includes('.well-known') && context.body) Object.assign(context.body, advertised);
  });
  const handle = provider.callback();
  const grants = [];
  provider.on('grant.success', (context) => grants.push(context.oidc.params.grant_type));

  const server = await scripted({
    '*': async ({ request, send, healthy }) => {
      const resource = new URL(server.url).origin;
      if (request.url === '/metadata') {
        const metadata = {
          resource,
          authorization_servers: [issuer],
          scopes_supported: ['mcp'],
          ...described,
        };
        return send(200, JSON.stringify(metadata));
      }
      const bearer = request.headers.authorization?.slice('Bearer '.length);
      const token =
        (await provider.AccessToken.find(bearer)) ?? (await provider.ClientCredentials.find(bearer));
      if (token?.aud === resource) return healthy();
      send(401, '', 'text/plain', { 'www-authenticate': `Bearer resource_metadata="${resource}/metadata"` });
    },
  });
  return { ...server, issuer, provider, grants };
}
