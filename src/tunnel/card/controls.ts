import type { Control } from './row.js';
import { MUST } from './rules.js';

function withHeader(name: string, value: string | undefined): Control['spoil'] {
  return ({ headers, message }) => ({ headers: { ...headers, [name]: value }, message });
}

export const CONTROLS: Control[] = [
  {
    name: 'control-no-session',
    summary: 'a request without the session is refused',
    rule: MUST.sendSession,
    spoil: withHeader('mcp-session-id', undefined),
    refused: { status: 400, reason: 'session' },
  },
  {
    name: 'control-unknown-session',
    summary: 'a request in an unknown session is refused',
    rule: MUST.endedSession,
    spoil: withHeader('mcp-session-id', 'unknown'),
    refused: { status: 404, reason: 'session' },
  },
  {
    name: 'control-accept',
    summary: 'a request that accepts only JSON is refused',
    rule: MUST.accept,
    spoil: withHeader('accept', 'application/json'),
    refused: { status: 406, reason: 'accept' },
  },
  {
    name: 'control-no-version',
    summary: 'a request without the version header is refused',
    rule: MUST.versionHeader,
    spoil: withHeader('mcp-protocol-version', undefined),
    refused: { status: 400, reason: 'version' },
  },
  {
    name: 'control-wrong-version',
    summary: 'a request with an unknown version header is refused',
    rule: MUST.knownVersion,
    spoil: withHeader('mcp-protocol-version', '1999-01-01'),
    refused: { status: 400, reason: 'version' },
  },
  {
    name: 'control-not-initialized',
    summary: 'a request before the initialized notification is refused',
    rule: MUST.handshake,
    skipsNotification: true,
    spoil: (request) => request,
    refused: { status: 400, reason: 'initialized' },
  },
  {
    name: 'control-wrong-token',
    summary: 'a request with a wrong token is refused',
    rule: MUST.refuseToken,
    server: { token: 'the-right-token' },
    spoil: withHeader('authorization', 'Bearer a-wrong-token'),
    refused: { status: 401, reason: 'token' },
  },
  {
    name: 'control-origin',
    summary: "a request from another site's page is refused",
    rule: MUST.origin,
    spoil: withHeader('origin', 'https://elsewhere.example'),
    refused: { status: 403, reason: 'origin' },
  },
  {
    name: 'control-no-meta',
    summary: 'a 2026-07-28 request without its _meta is refused',
    rule: MUST.requestMeta,
    server: { era: 'modern' },
    spoil: ({ headers, message }) => ({ headers, message: { ...message, params: {} } }),
    refused: { status: 400, reason: 'meta' },
  },
  {
    name: 'control-method-header',
    summary: 'a 2026-07-28 request whose Mcp-Method differs from its body is refused',
    rule: MUST.validateHeaders,
    server: { era: 'modern' },
    spoil: withHeader('mcp-method', 'tools/call'),
    refused: { status: 400, reason: 'mirror' },
  },
];
