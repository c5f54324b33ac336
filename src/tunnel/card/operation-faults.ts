import { TOOL_FAILURE, toolError } from '../server/tools.js';
import { body, eventOf, resultOf, stream } from '../server/wire.js';
import {
  at,
  CALL_ECHO,
  CALL_NOW,
  changed,
  firstHalf,
  loseSession,
  rpcError,
  SERVER_ERROR,
  type Trial,
} from './row.js';
import { MUST, POLICY, policy } from './rules.js';

export const WRONG_ID = at('tools/list', ({ response }) => ({ message: { ...response, id: 987654321 } }));
export const STREAM_CUT = at('tools/list', ({ response }) => stream([firstHalf(eventOf(response))], 'cut'));

export const LIST_FAULTS: Trial[] = [
  {
    name: 'error-at-list',
    summary: 'tools/list gets a JSON-RPC error under HTTP 200',
    rule: POLICY.errorIsRed,
    server: { twist: at('tools/list', (turn) => rpcError(turn)) },
    red: { gate: 3, layers: ['protocol'], fact: SERVER_ERROR },
  },
  {
    name: 'no-result',
    summary: 'the response has neither a result nor an error',
    rule: MUST.hasResult,
    server: { twist: at('tools/list', ({ request }) => ({ message: resultOf(request, undefined) })) },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'result-and-error',
    summary: 'the response has both a result and an error',
    rule: MUST.jsonRpc,
    server: {
      twist: at('tools/list', (turn) => ({ message: { ...turn.response, ...rpcError(turn).message } })),
    },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'wrong-id',
    summary: "the response carries another request's id",
    rule: MUST.sameId,
    server: { twist: WRONG_ID },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'tools-not-array',
    summary: 'the list of tools is an object',
    rule: POLICY.schema,
    server: { twist: at('tools/list', (turn) => changed(turn, { tools: { echo: {} } })) },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'cursor-loop',
    summary: 'every page of tools points to the same next page',
    rule: POLICY.endlessList,
    server: { twist: at('tools/list', (turn) => changed(turn, { nextCursor: 'again' })) },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'request-accepted',
    summary: 'a request gets 202, as if it were a notification',
    rule: MUST.framedAnswer,
    server: { twist: at('tools/list', () => ({ status: 202 })) },
    red: { gate: 3, layers: ['http', 'protocol'], fact: '202' },
  },
  {
    name: 'session-always-lost',
    summary: 'every session ends with 404 at its first tools/list',
    rule: POLICY.httpErrorIsRed,
    server: {
      era: 'legacy',
      session: true,
      twist: at('tools/list', loseSession),
    },
    red: { gate: 3, layers: ['http', 'protocol'], fact: '404' },
  },
  {
    name: 'json-truncated',
    summary: 'the JSON body stops halfway',
    rule: MUST.jsonRpc,
    server: {
      twist: at('tools/list', ({ response }) =>
        body('application/json', [firstHalf(JSON.stringify(response))]),
      ),
    },
    red: { gate: 3, layers: ['protocol'] },
  },
  {
    name: 'stream-cut',
    summary: 'the connection breaks in the middle of an event',
    rule: POLICY.lostAnswer,
    server: { twist: STREAM_CUT },
    red: { gate: 3, layers: ['connection', 'protocol'] },
  },
  {
    name: 'stream-dropped',
    summary: 'the stream ends cleanly with no response and no event id',
    rule: POLICY.lostAnswer,
    server: { twist: at('tools/list', () => stream([': nothing follows\n\n'])) },
    red: { gate: 3, layers: ['connection', 'protocol'] },
  },
  {
    name: 'stream-not-json',
    summary: "the stream's only event is not JSON",
    rule: MUST.jsonRpc,
    server: { twist: at('tools/list', () => stream(['event: message\ndata: all is well\n\n'])) },
    red: { gate: 3, layers: ['protocol'] },
  },
];

export const CALL_FAULTS: Trial[] = [
  {
    name: 'error-at-call',
    summary: 'tools/call gets a JSON-RPC error under HTTP 200',
    rule: POLICY.errorIsRed,
    server: { twist: at('tools/call', (turn) => rpcError(turn)) },
    task: CALL_ECHO,
    red: { gate: 4, layers: ['protocol', 'tool'], fact: SERVER_ERROR },
  },
  {
    name: 'call-unanswered',
    summary: 'tools/call is taken and never answered',
    rule: policy('A request that has run out of time is cancelled (a SHOULD).'),
    server: { era: 'legacy', twist: at('tools/call', () => stream([': working\n\n'], 'never')) },
    task: CALL_NOW,
    silent: true,
    red: { gate: 4, layers: ['protocol', 'http'], fact: 'tools/call' },
    includes: { what: 'a cancellation', matches: ({ subject }) => subject === 'notifications/cancelled' },
  },
  {
    name: 'empty-call-result',
    summary: 'the result of tools/call is {}',
    rule: POLICY.schema,
    server: { twist: at('tools/call', ({ request }) => ({ message: resultOf(request, {}) })) },
    task: CALL_NOW,
    red: { gate: 4, layers: ['protocol', 'tool'] },
  },
  {
    name: 'is-error',
    summary: 'the result has isError, and structured content that describes the error',
    rule: POLICY.toolErrorShown,
    server: {
      twist: at('tools/call', (turn) =>
        changed(turn, { ...toolError(TOOL_FAILURE), structuredContent: { code: 7 } }),
      ),
    },
    task: CALL_ECHO,
    red: { gate: 4, layers: ['tool'] },
    shows: TOOL_FAILURE,
  },
  {
    name: 'output-schema-broken',
    summary: "the structured content breaks the tool's output schema",
    rule: MUST.outputSchema,
    server: { twist: at('tools/call', (turn) => changed(turn, { structuredContent: { text: 7 } })) },
    task: CALL_ECHO,
    red: { gate: 4, layers: ['tool', 'protocol'] },
  },
  {
    name: 'output-missing',
    summary: 'a tool with an output schema gives no structured content',
    rule: MUST.outputSchema,
    server: { twist: at('tools/call', (turn) => changed(turn, { structuredContent: undefined })) },
    task: CALL_ECHO,
    red: { gate: 4, layers: ['tool', 'protocol'] },
  },
];
