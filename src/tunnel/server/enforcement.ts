import type { IncomingHttpHeaders } from 'node:http';
import type { ServerSettings } from './settings.js';
import {
  CAPABILITIES_KEY,
  isObject,
  type Json,
  LEGACY_VERSIONS,
  type Message,
  MODERN_VERSION,
  RefusedRequest,
  RPC_CODE,
  VERSION_KEY,
} from './wire.js';

const LOOPBACK_ORIGIN = /^https?:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;
const NAMED_BY = new Map<string | undefined, string>([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
]);
const VERSION_BEFORE_THE_HEADER = '2025-03-26';

function mediaTypes(header = ''): string[] {
  return header.split(',').map((entry) => entry.replace(/;.*/, '').trim().toLowerCase());
}

export function checkAccess(
  headers: IncomingHttpHeaders,
  { token, oauth }: ServerSettings,
  isIssued: (token?: string) => boolean,
): void {
  if (headers.origin !== undefined && !LOOPBACK_ORIGIN.test(headers.origin)) {
    throw new RefusedRequest('origin', 403, 'The Origin header names a site that is not on loopback.');
  }
  const bearer = /^bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1];
  if (oauth && !isIssued(bearer)) throw new RefusedRequest('token', 401, 'This server wants an OAuth login.');
  if (token !== undefined && bearer !== token) {
    throw new RefusedRequest('token', 401, 'The bearer token is missing or wrong.');
  }
}

export function checkMediaTypes(headers: IncomingHttpHeaders): void {
  const accepted = mediaTypes(headers.accept);
  if (!accepted.includes('application/json') || !accepted.includes('text/event-stream')) {
    throw new RefusedRequest('accept', 406, 'Accept must list application/json and text/event-stream.');
  }
  if (mediaTypes(headers['content-type'])[0] !== 'application/json') {
    throw new RefusedRequest('content-type', 415, 'Content-Type must be application/json.');
  }
}

/** `negotiated` is unknown to a server that keeps no sessions. */
export function checkLegacyVersion(headers: IncomingHttpHeaders, negotiated?: string): void {
  const sent = headers['mcp-protocol-version'];
  if (sent === undefined && negotiated === VERSION_BEFORE_THE_HEADER) return;
  const allowed = negotiated ? [negotiated] : LEGACY_VERSIONS;
  if (!allowed.includes(String(sent))) {
    throw new RefusedRequest(
      'version',
      400,
      `The MCP-Protocol-Version header must be ${allowed.join(' or ')}.`,
    );
  }
}

function metaOf(request: Message): Json {
  return isObject(request.params._meta) ? request.params._meta : {};
}

export function isModern(request: Message): boolean {
  return VERSION_KEY in metaOf(request);
}

/** A header's value, which may come wrapped in the stateless era's base64 marks. */
export function headerValue(headers: IncomingHttpHeaders, name: string): string | undefined {
  const value = headers[name.toLowerCase()]?.toString();
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value ?? '')?.[1];
  return encoded === undefined ? value : Buffer.from(encoded, 'base64').toString();
}

function checkMirroredHeaders(request: Message, headers: IncomingHttpHeaders): void {
  const subject = NAMED_BY.get(request.method);
  const mirrored = {
    'MCP-Protocol-Version': metaOf(request)[VERSION_KEY],
    'Mcp-Method': request.method,
    ...(subject && { 'Mcp-Name': request.params[subject] }),
  };
  for (const [name, value] of Object.entries(mirrored)) {
    if (headerValue(headers, name) === value) continue;
    throw new RefusedRequest(
      'mirror',
      400,
      `The ${name} header must match the body.`,
      RPC_CODE.headerMismatch,
    );
  }
}

export function checkModernRequest(request: Message, headers?: IncomingHttpHeaders): void {
  const { [VERSION_KEY]: requested, [CAPABILITIES_KEY]: capabilities } = metaOf(request);
  if (typeof requested !== 'string' || !isObject(capabilities)) {
    const problem = `This server speaks ${MODERN_VERSION}: _meta needs ${VERSION_KEY} and ${CAPABILITIES_KEY}.`;
    throw new RefusedRequest('meta', 400, problem, RPC_CODE.invalidParams);
  }
  if (headers) checkMirroredHeaders(request, headers);
  if (requested !== MODERN_VERSION) {
    const data = { supported: [MODERN_VERSION], requested };
    throw new RefusedRequest(
      'version',
      400,
      'Unsupported protocol version',
      RPC_CODE.unsupportedVersion,
      data,
    );
  }
}
