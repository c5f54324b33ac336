import { body, errorOf, RPC_CODE } from '../server/wire.js';
import { at, atAnyRequest, CALL_ECHO, changed, rpcError, SERVER_ERROR, type Trial } from './row.js';
import { MUST, POLICY, policy } from './rules.js';

export const FUTURE_VERSION = '2099-01-01';

const INITIALIZED = 'notifications/initialized';

function challenge(status: number, parameters: string) {
  return { status, headers: { 'www-authenticate': `Bearer ${parameters}` } };
}

/** Faults before the first tool is listed, and refused credentials. */
export const HANDSHAKE_FAULTS: Trial[] = [
  {
    name: 'version-refused',
    summary: 'initialize gets 400: unsupported protocol version',
    rule: POLICY.errorIsRed,
    server: {
      era: 'legacy',
      twist: at('initialize', ({ request }) => ({
        status: 400,
        message: errorOf(request, RPC_CODE.invalidParams, 'Unsupported protocol version', {
          supported: [FUTURE_VERSION],
          requested: request.params.protocolVersion,
        }),
      })),
    },
    red: { gate: 2, layers: ['protocol', 'http'], fact: 'Unsupported protocol version' },
  },
  {
    name: 'version-unsupported',
    summary: 'initialize settles on a version that no client knows',
    rule: policy('A client disconnects from a version that it does not support (a SHOULD).'),
    server: {
      era: 'legacy',
      twist: at('initialize', (turn) => changed(turn, { protocolVersion: FUTURE_VERSION })),
    },
    red: { gate: 2, layers: ['protocol'], fact: FUTURE_VERSION },
  },
  {
    name: 'error-at-initialize',
    summary: 'initialize gets a JSON-RPC error under HTTP 200',
    rule: POLICY.errorIsRed,
    server: { era: 'legacy', twist: at('initialize', (turn) => rpcError(turn)) },
    red: { gate: 2, layers: ['protocol'], fact: SERVER_ERROR },
  },
  {
    name: 'notification-refused',
    summary: 'the initialized notification gets 400',
    rule: POLICY.httpErrorIsRed,
    server: { era: 'legacy', twist: at(INITIALIZED, (turn) => rpcError(turn, 400)) },
    red: { gate: 2, layers: ['http', 'protocol'], fact: SERVER_ERROR },
  },
  {
    name: 'notification-error-body',
    summary: 'the initialized notification gets an error under HTTP 200',
    rule: MUST.refusalStatus,
    server: { era: 'legacy', twist: at(INITIALIZED, (turn) => rpcError(turn)) },
    red: { gate: 2, layers: ['protocol'], fact: SERVER_ERROR },
  },
  {
    name: 'html-page',
    summary: 'every request gets a web page under HTTP 200',
    rule: MUST.framedAnswer,
    server: { twist: atAnyRequest(() => body('text/html', ['<!doctype html><title>Sign in</title>'])) },
    red: { gate: 2, layers: ['http', 'protocol'], fact: 'html' },
  },
  {
    name: 'http-500',
    summary: 'every request gets 500',
    rule: POLICY.httpErrorIsRed,
    server: { twist: atAnyRequest(() => body('text/plain', [SERVER_ERROR], { status: 500 })) },
    red: { gate: 2, layers: ['http'], fact: '500' },
  },
  {
    name: 'http-404',
    summary: 'every request gets 404, as at a wrong path',
    rule: POLICY.httpErrorIsRed,
    server: { twist: atAnyRequest(() => body('text/plain', ['Not Found'], { status: 404 })) },
    red: { gate: 2, layers: ['http'], fact: '404' },
  },
  {
    name: 'no-answer',
    summary: 'the server takes every request and says nothing',
    rule: policy('A client gives up on a request after a time (a SHOULD).'),
    server: { twist: atAnyRequest(() => ({ ending: 'never' })) },
    silent: true,
    red: { gate: 2, layers: ['connection', 'http', 'protocol'] },
  },
  {
    name: 'credential-absent',
    summary: 'the configured token file does not exist',
    rule: policy('A missing credential is named as such, and nothing is tried without it.'),
    credential: 'missing-file',
    red: { gate: 1, layers: ['auth'] },
  },
  {
    name: 'bearer-refused',
    summary: 'every request gets 401: invalid token',
    rule: MUST.heed401,
    server: { twist: atAnyRequest(() => challenge(401, 'error="invalid_token"')) },
    credential: 'token',
    red: { gate: 2, layers: ['auth'], fact: '401' },
  },
  {
    name: 'bearer-expired',
    summary: 'tools/list gets 401 after a good handshake',
    rule: MUST.heed401,
    server: { twist: at('tools/list', () => challenge(401, 'error="invalid_token"')) },
    credential: 'token',
    red: { gate: 3, layers: ['auth'], fact: '401' },
  },
  {
    name: 'scope-refused',
    summary: 'tools/call gets 403: insufficient scope',
    rule: POLICY.httpErrorIsRed,
    server: {
      twist: at('tools/call', () => challenge(403, 'error="insufficient_scope", scope="tools:call"')),
    },
    task: CALL_ECHO,
    credential: 'token',
    red: { gate: 4, layers: ['auth'], fact: '403' },
  },
];
