/**
 * What a row rests on. A MUST that binds the server makes its reply invalid: the specification
 * seldom says what a client does then, and the card asks that it is not called a success.
 */
export type Rule =
  | { level: 'MUST'; binds: 'client' | 'server'; source: string; text: string }
  | { level: 'policy'; text: string };

function client(source: string, text: string): Rule {
  return { level: 'MUST', binds: 'client', source, text };
}

function server(source: string, text: string): Rule {
  return { level: 'MUST', binds: 'server', source, text };
}

export function policy(text: string): Rule {
  return { level: 'policy', text };
}

// Sources are pages under modelcontextprotocol.io/specification/.
const SENDING = '2025-11-25/basic/transports#sending-messages-to-the-server';
const SESSIONS = '2025-11-25/basic/transports#session-management';
const STDIO = '2025-11-25/basic/transports#stdio';
const RESULTS = '2025-11-25/basic#result-responses';
const AUTHORIZATION = '2025-11-25/basic/authorization';
const MODERN_HTTP = '2026-07-28/basic/transports/streamable-http';
const DISCOVERY = '2026-07-28/basic/authorization/authorization-server-discovery';

export const MUST = {
  handshake: client(
    '2025-11-25/basic/lifecycle#initialization',
    'Send initialize, then the initialized notification.',
  ),
  accept: client(SENDING, 'List both JSON and event streams in Accept.'),
  bothFramings: client(SENDING, 'Take an answer as one JSON object or as an event stream.'),
  framedAnswer: server(SENDING, 'Answer a request with one JSON object or an event stream.'),
  refusalStatus: server(SENDING, 'Refuse a notification with an HTTP error status.'),
  sendSession: client(SESSIONS, 'Send the session id with every request after initialize.'),
  endedSession: server(SESSIONS, 'Answer 404 for a session that has ended.'),
  newSession: client(SESSIONS, 'Start a new session after a 404.'),
  versionHeader: client(
    '2025-11-25/basic/transports#protocol-version-header',
    'Send the version header after initialize.',
  ),
  knownVersion: server(
    '2025-11-25/basic/transports#protocol-version-header',
    'Answer 400 to an unsupported version header.',
  ),
  origin: server('2025-11-25/basic/transports#security-warning', 'Answer 403 to an invalid Origin.'),
  jsonRpc: server('2025-11-25/basic#messages', 'Every message follows JSON-RPC 2.0.'),
  sameId: server(RESULTS, "A result carries its request's id."),
  hasResult: server(RESULTS, 'A result response has a result.'),
  outputSchema: server(
    '2025-11-25/server/tools#output-schema',
    'Give structured results that fit the output schema.',
  ),
  ping: client('2025-11-25/basic/utilities/ping#behavior-requirements', 'Answer a ping promptly.'),
  opaqueCursor: client(
    '2025-11-25/server/utilities/pagination#implementation-guidelines',
    'Assume nothing about the form of a cursor.',
  ),
  cleanStdout: server(STDIO, 'Write nothing to stdout but valid messages.'),
  sendToken: client(
    `${AUTHORIZATION}#token-requirements`,
    'Send the token in the Authorization header of every request.',
  ),
  refuseToken: server(`${AUTHORIZATION}#token-handling`, 'Answer 401 to an invalid or expired token.'),
  heed401: client(
    `${AUTHORIZATION}#protected-resource-metadata-discovery-requirements`,
    'Respond appropriately to a 401.',
  ),
  pkce: client(
    `${AUTHORIZATION}#authorization-code-protection`,
    'Refuse to go on when the metadata shows no PKCE support.',
  ),
  s256: client(
    `${AUTHORIZATION}#authorization-code-protection`,
    'Use the S256 challenge method when able to.',
  ),
  resourceMetadata: server(
    `${DISCOVERY}#authorization-server-location`,
    'Publish resource metadata that names an authorization server.',
  ),
  findResourceMetadata: client(
    `${DISCOVERY}#protected-resource-metadata-discovery-requirements`,
    "Find resource metadata by the 401's header, or else at the well-known paths.",
  ),
  findIssuerMetadata: client(
    `${DISCOVERY}#authorization-server-metadata-discovery`,
    "Try each well-known path for the authorization server's metadata.",
  ),
  sameIssuer: client(
    `${DISCOVERY}#authorization-server-metadata-discovery`,
    'Do not use metadata whose issuer is not the one asked for.',
  ),
  sendResource: client(
    `${AUTHORIZATION}#resource-parameter-implementation`,
    'Name the server as the resource in the authorization request and the token request.',
  ),
  checkIss: client(
    '2026-07-28/basic/authorization#authorization-response-validation',
    'Send a code nowhere when its iss is not the issuer that was asked.',
  ),
  encodeBinary: server('2025-11-25/server/resources#security-considerations', 'Encode binary data properly.'),
  defaultDialect: client('2026-07-28/basic#implementation-requirements', 'Support JSON Schema 2020-12.'),
  fetchNoSchema: client('2026-07-28/basic#ref-resolution', 'Do not fetch a $ref that leads to the network.'),
  requestMeta: client(
    '2026-07-28/basic#meta',
    'Put the version and capabilities in the _meta of every request.',
  ),
  mirrorHeaders: client(
    `${MODERN_HTTP}#sending-messages`,
    'Send the request metadata headers with every POST.',
  ),
  mirrorParameter: client(
    `${MODERN_HTTP}#custom-headers-from-tool-parameters`,
    'Mirror a parameter marked x-mcp-header into its header.',
  ),
  validateHeaders: server(
    `${MODERN_HTTP}#server-validation`,
    'Refuse a request whose headers differ from its body.',
  ),
  knownResultType: client(
    '2026-07-28/basic#resulttype',
    'Treat a resultType that is not recognized as invalid.',
  ),
  inputNamed: server(
    '2026-07-28/basic/patterns/mrtr#server-requirements-basic-workflow',
    'Put inputRequests or requestState in an input_required result.',
  ),
};

export const POLICY = {
  errorIsRed: policy('An error is a failure, whatever HTTP status it comes under.'),
  httpErrorIsRed: policy('An HTTP error is a failure.'),
  toolErrorShown: policy("A tool's error fails the command, and its message reaches the operator."),
  schema: policy("A result that breaks the protocol's schema is a failure."),
  lostAnswer: policy(
    'An answer that can no longer come is a failure at once, without waiting for a timeout.',
  ),
  receipt: policy('A receipt claims only the class that was declared, and its digest follows the result.'),
  endlessList: policy('A list that never ends is not a complete list.'),
  everyPage: policy('A client reads every page of a list (a SHOULD).'),
  harmless: policy('A common and harmless breach by servers stays green.'),
  allowed: policy('What the specification allows a server to do stays green.'),
};
