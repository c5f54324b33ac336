import type { Turn, Twist } from '../server/settings.js';
import { echoed, TOOLS } from '../server/tools.js';
import { body, eventOf, type Reply, RPC_CODE, resultOf, stream } from '../server/wire.js';
import { TOOL_NAMES } from './healthy.js';
import { at, atAnyRequest, CALL_ECHO, changed, loseSession, rpcError, type Trial } from './row.js';
import { MUST, POLICY } from './rules.js';

export const SNOWMAN = '☃';
const PING_ID = 'tunnel-ping';
export const NO_PROBE = 'the client sent no era probe';

/** The bytes of a text, parted inside its first multi-byte character. */
export function splitInsideCharacter(text: string): Uint8Array[] {
  const bytes = Buffer.from(text);
  const middle = bytes.findIndex((byte) => byte >= 0x80) + 1;
  return [bytes.subarray(0, middle), bytes.subarray(middle)];
}

export function atEraProbe(reply: (turn: Turn) => Reply): Twist {
  return atAnyRequest((turn) => (turn.request.method === 'server/discover' ? reply(turn) : undefined));
}

/** The tools in two pages, with this cursor between them. */
function inTwoPages(cursor: string): Partial<Trial> {
  const twist = at('tools/list', (turn) =>
    turn.request.params.cursor === cursor
      ? changed(turn, { tools: TOOLS.slice(1) })
      : changed(turn, { tools: TOOLS.slice(0, 1), nextCursor: cursor }),
  );
  return {
    server: { twist },
    task: { action: 'list' },
    reports: TOOL_NAMES,
    includes: { what: 'a request for the second page', matches: (exchange) => exchange.cursor === cursor },
  };
}

export const ODDITIES: Trial[] = [
  {
    name: 'stream-crlf',
    summary: 'lines in the stream end in CRLF',
    rule: MUST.bothFramings,
    server: {
      twist: at('tools/list', ({ response }) => stream([eventOf(response).replaceAll('\n', '\r\n')])),
    },
  },
  {
    name: 'stream-comments',
    summary: 'comments and an empty priming event come before the response',
    rule: MUST.bothFramings,
    server: {
      era: 'legacy',
      twist: at('tools/list', ({ response, strikes }) =>
        stream([`: hello\n\nid: ${strikes}\ndata:\n\n`, `: still here\n${eventOf(response)}`]),
      ),
    },
  },
  {
    name: 'stream-multiline',
    summary: 'the response is spread over many data lines, with no event name',
    rule: MUST.bothFramings,
    server: {
      twist: at('tools/list', ({ response }) =>
        stream([`${JSON.stringify(response, null, 1).replace(/^/gm, 'data:')}\n\n`]),
      ),
    },
  },
  {
    name: 'stream-split',
    summary: 'the response arrives in two reads, parted inside a character',
    rule: MUST.bothFramings,
    server: {
      twist: at('tools/call', ({ request, result }) =>
        stream(splitInsideCharacter(eventOf(resultOf(request, { ...result, ...echoed(SNOWMAN) })))),
      ),
    },
    task: CALL_ECHO,
    reports: [SNOWMAN],
  },
  {
    name: 'stream-left-open',
    summary: 'the stream stays open after the response',
    rule: POLICY.allowed,
    server: { twist: at('tools/list', ({ response }) => stream([eventOf(response)], 'never')) },
  },
  {
    name: 'notification-first',
    summary: 'a log notification comes before the response',
    rule: POLICY.allowed,
    server: {
      era: 'legacy',
      twist: at('tools/list', ({ response }) => {
        const log = {
          jsonrpc: '2.0',
          method: 'notifications/message',
          params: { level: 'info', data: 'listing' },
        };
        return stream([eventOf(log), eventOf(response)]);
      }),
    },
  },
  {
    name: 'ping-first',
    summary: 'the server pings in the stream, and responds once the client has answered',
    rule: MUST.ping,
    server: {
      era: 'legacy',
      twist: at('tools/list', ({ response, strikes, answerTo }) => {
        const id = `${PING_ID}-${strikes}`;
        return stream([eventOf({ jsonrpc: '2.0', id, method: 'ping' }), answerTo(id), eventOf(response)]);
      }),
    },
    includes: { what: 'an answer to the ping', matches: ({ subject }) => subject === '(response)' },
  },
  {
    name: 'json-charset',
    summary: 'the JSON media type has a charset parameter',
    rule: MUST.bothFramings,
    server: {
      twist: at('tools/list', ({ response }) =>
        body('application/json; charset=utf-8', [JSON.stringify(response)]),
      ),
    },
  },
  {
    name: 'two-pages',
    summary: 'the tools come in two pages',
    rule: POLICY.everyPage,
    ...inTwoPages('page 2/2 +&='),
  },
  {
    name: 'empty-cursor',
    summary: 'the cursor of the second page is an empty string',
    rule: MUST.opaqueCursor,
    ...inTwoPages(''),
  },
  {
    name: 'session-expired',
    summary: 'the first session ends with 404, and the next one works',
    rule: MUST.newSession,
    server: {
      era: 'legacy',
      session: true,
      twist: at('tools/list', (turn) => (turn.strikes === 0 ? loseSession(turn) : undefined)),
    },
  },
  {
    name: 'no-session',
    summary: 'the server hands out no session id',
    rule: POLICY.allowed,
    server: { session: false },
  },
  {
    name: 'notification-200',
    summary: 'the initialized notification gets an empty 200 in place of 202',
    rule: POLICY.harmless,
    server: { era: 'legacy', twist: at('notifications/initialized', () => ({ status: 200 })) },
  },
  {
    name: 'probe-400',
    summary: 'an old server answers the era probe with 400 and plain text',
    rule: POLICY.allowed,
    server: { era: 'legacy', twist: atEraProbe(() => body('text/plain', ['Bad Request'], { status: 400 })) },
    unlessMet: NO_PROBE,
  },
  {
    name: 'probe-unknown-method',
    summary: 'an old server answers the era probe with "method not found" under HTTP 200',
    rule: POLICY.allowed,
    server: { era: 'legacy', twist: atEraProbe((turn) => rpcError(turn, 200, RPC_CODE.methodNotFound)) },
    unlessMet: NO_PROBE,
  },
];
