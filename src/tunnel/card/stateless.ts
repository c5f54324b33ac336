import { headerValue } from '../server/enforcement.js';
import type { Turn } from '../server/settings.js';
import { TOOLS } from '../server/tools.js';
import { type Json, type Reply, RPC_CODE, resultOf } from '../server/wire.js';
import { FUTURE_VERSION } from './handshake-faults.js';
import { TOOL_NAMES } from './healthy.js';
import { STREAM_CUT } from './operation-faults.js';
import {
  at,
  atAnyRequest,
  CALL_ECHO,
  CALL_NOW,
  changed,
  ECHO_TEXT,
  rpcError,
  SERVER_ERROR,
  type Trial,
} from './row.js';
import { MUST, POLICY } from './rules.js';

const era = 'modern';

function refuseVersion(turn: Turn): Reply | undefined {
  // A client of the old era is refused as by the healthy server, and so never meets this fault.
  if (turn.response.error) return undefined;
  const requested = turn.headers['mcp-protocol-version'];
  return rpcError(turn, 400, RPC_CODE.unsupportedVersion, { supported: [FUTURE_VERSION], requested });
}

function wantTextInHeader(turn: Turn): Reply {
  if (turn.request.method === 'tools/list') {
    const inputSchema = { type: 'object', properties: { text: { type: 'string', 'x-mcp-header': 'Text' } } };
    return changed(turn, {
      tools: TOOLS.map((tool) => (tool.name === 'echo' ? { ...tool, inputSchema } : tool)),
    });
  }
  const { text } = (turn.request.params.arguments ?? {}) as Json;
  const isMirrored = headerValue(turn.headers, 'Mcp-Param-Text') === text;
  return isMirrored ? { message: turn.response } : rpcError(turn, 400, RPC_CODE.headerMismatch);
}

export const STATELESS_HEALTHY: Trial[] = [
  {
    name: 'stateless-list',
    summary: 'the list of tools from a 2026-07-28 server, in JSON framing',
    rule: MUST.requestMeta,
    server: { era },
    task: { action: 'list' },
    reports: TOOL_NAMES,
  },
  {
    name: 'stateless-call',
    summary: 'a call to a 2026-07-28 server, in SSE framing',
    rule: MUST.mirrorHeaders,
    server: { era, sse: true },
    task: CALL_ECHO,
    shows: ECHO_TEXT,
  },
];

export const STATELESS_FAULTS: Trial[] = [
  {
    name: 'stateless-version-refused',
    summary: 'the server supports only a version that no client knows',
    rule: POLICY.errorIsRed,
    server: { era, twist: atAnyRequest(refuseVersion) },
    red: { gate: 2, layers: ['protocol'], fact: FUTURE_VERSION },
  },
  {
    name: 'stateless-error-at-list',
    summary: 'tools/list gets a JSON-RPC error under HTTP 200',
    rule: POLICY.errorIsRed,
    server: { era, twist: at('tools/list', (turn) => rpcError(turn)) },
    red: { gate: 3, layers: ['protocol'], fact: SERVER_ERROR },
  },
  {
    name: 'stateless-header-mismatch',
    summary: 'tools/list gets 400: the headers do not match the body',
    rule: POLICY.errorIsRed,
    server: { era, twist: at('tools/list', (turn) => rpcError(turn, 400, RPC_CODE.headerMismatch)) },
    red: { gate: 3, layers: ['protocol', 'http'], fact: SERVER_ERROR },
  },
  {
    name: 'stateless-stream-cut',
    summary: 'the connection breaks in the middle of an event, and this era cannot resume',
    rule: POLICY.lostAnswer,
    server: { era, twist: STREAM_CUT },
    red: { gate: 3, layers: ['connection', 'protocol'] },
  },
  {
    name: 'stateless-missing-capability',
    summary: 'tools/call gets 400: the client lacks a capability',
    rule: POLICY.errorIsRed,
    server: {
      era,
      twist: at('tools/call', (turn) =>
        rpcError(turn, 400, RPC_CODE.missingCapability, {
          requiredCapabilities: { experimental: { tunnel: {} } },
        }),
      ),
    },
    task: CALL_NOW,
    red: { gate: 4, layers: ['protocol', 'http'], fact: SERVER_ERROR },
  },
  {
    name: 'stateless-unknown-result-type',
    summary: 'the result of tools/call has a resultType that no client knows',
    rule: MUST.knownResultType,
    server: { era, twist: at('tools/call', (turn) => changed(turn, { resultType: 'pending' })) },
    task: CALL_NOW,
    red: { gate: 4, layers: ['protocol'] },
  },
  {
    name: 'stateless-input-required',
    summary: 'tools/call asks for more input and does not say which',
    rule: MUST.inputNamed,
    server: {
      era,
      twist: at('tools/call', ({ request }) => ({
        message: resultOf(request, { resultType: 'input_required' }),
      })),
    },
    task: CALL_NOW,
    red: { gate: 4, layers: ['protocol', 'tool'] },
  },
];

export const STATELESS_ODDITIES: Trial[] = [
  {
    name: 'stateless-header-parameter',
    summary: 'a tool wants one of its parameters in a header too',
    rule: MUST.mirrorParameter,
    server: { era, twist: { at: ['tools/list', 'tools/call'], reply: wantTextInHeader } },
    task: CALL_ECHO,
    shows: ECHO_TEXT,
  },
];
