// Whole logins: the authorization, the token exchange and the refresh.
import { CLIENT_ID } from '../server/issuer.js';
import type { IssuerSettings } from '../server/settings.js';
import { site } from './oauth.js';
import { type Blame, SERVER_ERROR, type Trial } from './row.js';
import { MUST, POLICY, policy } from './rules.js';

const NO_TOKENS = {
  access_token: undefined,
  token_type: undefined,
  expires_in: undefined,
  refresh_token: undefined,
};
const INVALID_GRANT = { ...NO_TOKENS, error: 'invalid_grant', error_description: SERVER_ERROR };
const NO_CREDENTIAL: Blame = { gate: 1, layers: ['auth'] };
const TWO_LAPSES = ['initialize', 'tools/list'];
const RENEWS = policy('A token that has lapsed is replaced by way of the refresh token, with no new login.');

function login(issuer: IssuerSettings): Partial<Trial> {
  const metadata = {
    grant_types_supported: [
      'authorization_code',
      'refresh_token',
      ...(issuer.wantsBasic ? ['client_credentials'] : []),
    ],
    token_endpoint_auth_methods_supported: [issuer.wantsBasic ? 'client_secret_basic' : 'none'],
    authorization_response_iss_parameter_supported: true,
  };
  const oauth = { ...site({ issuer: () => metadata }), decisive: undefined, issuer };
  return { server: { era: 'legacy', oauth }, task: { action: 'login' } };
}

const NO_EXCHANGE: Trial['excludes'] = {
  what: 'the code of an answer that it had to refuse',
  matches: ({ step }) => step === 'authorization_code',
};

const NO_REFUSED_REFRESH: Trial['excludes'] = {
  what: 'a request that the issuer had to refuse',
  matches: ({ subject, refusal }) => subject.endsWith('/token') && refusal !== undefined,
};

export const LOGIN_HEALTHY: Trial[] = [
  {
    name: 'oauth-login',
    summary: 'a login at an issuer that checks PKCE, the redirect address and the resource',
    rule: MUST.sendResource,
    ...login({ at: 'authorization_code' }),
  },
  {
    name: 'oauth-refresh',
    summary: 'the access token lapses before tools/list',
    rule: RENEWS,
    ...login({ at: 'refresh_token', lapsesAt: ['tools/list'] }),
  },
  {
    name: 'oauth-client-credentials',
    summary: 'a login with the client credentials grant, whose token lapses once',
    rule: policy('A client with no person asks for a token, and for another when it lapses.'),
    ...login({ at: 'client_credentials', wantsBasic: true, lapsesAt: ['tools/list'] }),
    credential: 'client-secret',
    ownOptions: ['--client-credentials', '--client-id', CLIENT_ID],
  },
];

export const LOGIN_FAULTS: Trial[] = [
  {
    name: 'oauth-wrong-state',
    summary: 'the browser comes back with the state of another login',
    rule: policy('An answer with another state is discarded (a SHOULD).'),
    ...login({ at: 'authorize', changes: { state: 'of-another-login' } }),
    red: { ...NO_CREDENTIAL, fact: 'state' },
    excludes: NO_EXCHANGE,
  },
  {
    name: 'oauth-wrong-iss',
    summary: "the browser comes back with another issuer's name",
    rule: MUST.checkIss,
    ...login({ at: 'authorize', changes: { iss: 'https://elsewhere.example' } }),
    red: { ...NO_CREDENTIAL, fact: 'elsewhere.example' },
    excludes: NO_EXCHANGE,
  },
  {
    name: 'oauth-code-refused',
    summary: 'the token endpoint refuses the code',
    rule: POLICY.httpErrorIsRed,
    ...login({ at: 'authorization_code', status: 400, changes: INVALID_GRANT }),
    red: { ...NO_CREDENTIAL, fact: SERVER_ERROR },
  },
  {
    name: 'oauth-token-error-200',
    summary: 'the token endpoint gives an error under HTTP 200',
    rule: POLICY.errorIsRed,
    ...login({ at: 'authorization_code', changes: INVALID_GRANT }),
    red: { ...NO_CREDENTIAL, fact: SERVER_ERROR },
  },
  {
    name: 'oauth-token-missing',
    summary: "the token endpoint's answer has no access token",
    rule: POLICY.schema,
    ...login({ at: 'authorization_code', changes: { access_token: undefined } }),
    red: { ...NO_CREDENTIAL, fact: 'access_token' },
  },
  {
    name: 'oauth-token-type',
    summary: 'the access token is of a type that no client knows',
    rule: policy('A token of an unknown type is not used (RFC 6749, section 7.1).'),
    ...login({ at: 'authorization_code', changes: { token_type: 'voucher' } }),
    red: { ...NO_CREDENTIAL, fact: 'voucher' },
  },
  {
    name: 'oauth-token-useless',
    summary: 'the server refuses every token that its issuer gives',
    rule: policy('A login is not a success until the server accepts its token.'),
    ...login({ at: 'authorization_code', lapsesAt: ['initialize'], lapsesAgain: true }),
    red: { gate: 2, layers: ['auth'], fact: '401' },
  },
  {
    name: 'oauth-refresh-refused',
    summary: 'each access token lapses before tools/list, and the refresh is refused',
    rule: POLICY.httpErrorIsRed,
    ...login({
      at: 'refresh_token',
      status: 400,
      changes: INVALID_GRANT,
      lapsesAt: ['tools/list'],
      lapsesAgain: true,
    }),
    red: { gate: 3, layers: ['auth'], fact: SERVER_ERROR },
  },
];

export const LOGIN_ODDITIES: Trial[] = [
  {
    name: 'oauth-lowercase-bearer',
    summary: 'the token type is "bearer", and no lifetime is given',
    rule: POLICY.allowed,
    ...login({ at: 'authorization_code', changes: { token_type: 'bearer', expires_in: undefined } }),
  },
  {
    name: 'oauth-basic-only',
    summary: 'registration gives a secret, which the token endpoint takes only by Basic authentication',
    rule: POLICY.allowed,
    ...login({ at: 'refresh_token', wantsBasic: true, lapsesAt: ['tools/list'] }),
  },
  {
    name: 'oauth-refresh-rotates',
    summary: 'the access token lapses twice, and each refresh token works once',
    rule: RENEWS,
    ...login({ at: 'refresh_token', lapsesAt: TWO_LAPSES }),
    excludes: NO_REFUSED_REFRESH,
  },
  {
    name: 'oauth-refresh-kept',
    summary: 'the access token lapses twice, and a refresh gives no new refresh token',
    rule: RENEWS,
    ...login({ at: 'refresh_token', changes: { refresh_token: undefined }, lapsesAt: TWO_LAPSES }),
    excludes: NO_REFUSED_REFRESH,
  },
];
