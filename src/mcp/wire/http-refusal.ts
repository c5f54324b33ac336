import type { IncomingMessage } from 'node:http';
import { createParser } from 'eventsource-parser';
import { isObject, type JsonObject, parseBounded } from '../exact-json.js';
import { excerpt, Fault } from '../fault.js';
import { withoutSecrets } from '../masking.js';
import { describeRpcError, isRpcError } from './wire.js';

/** The first `error` member in a JSON body, a batch, or the events of a stream. */
export function errorIn(body: string): unknown {
  const texts = [body];
  createParser({ onEvent: ({ data }) => texts.push(data) }).feed(`${body}\n\n`);
  return texts.flatMap(messagesIn).find(({ error }) => error != null)?.error;
}

function messagesIn(text: string): JsonObject[] {
  try {
    return [parseBounded(text)].flat().filter(isObject);
  } catch {
    return [];
  }
}

export function describeBody(body: string): string {
  const error = errorIn(body);
  return isRpcError(error) ? describeRpcError(error) : excerpt(body);
}

interface RefusedExchange {
  what: string;
  body: string;
  /** The name of the credential that went with the request. */
  credential: string;
}

function authFault(response: IncomingMessage, { what, body, credential }: RefusedExchange): Fault {
  const { statusCode: status, headers } = response;
  const challenge = headers['www-authenticate'] ?? '';
  const scope = /\bscope=(?:"([^"]*)"|([^\s,]+))/.exec(challenge)?.slice(1).join('');
  let cause =
    credential === 'none' ? 'no credential was sent' : `the credential from ${credential} was refused`;
  if (challenge.includes('insufficient_scope')) {
    cause = `insufficient_scope: the server asks for "${excerpt(scope ?? '')}" (pass it to login --scope)`;
  } else if (status === 401 && ['none', 'oauth'].includes(credential)) {
    cause += ' (run trvs mcp login, or set MCP_BEARER_TOKEN)';
  }
  const said = describeBody(body) || excerpt(challenge);
  const text = `HTTP ${status} at ${what}: ${cause}; nothing past authorization was tested`;
  return new Fault('auth', said ? `${text}. The server said: ${said}` : text, { status, challenge, scope });
}

/** The fault that an HTTP status outside 2xx stands for. */
export function refusalFault(response: IncomingMessage, refused: RefusedExchange): Fault {
  const { statusCode: status = 0, statusMessage = '', headers } = response;
  if (status === 401 || status === 403) return authFault(response, refused);
  const error = errorIn(refused.body);
  const details = [
    status < 400 &&
      headers.location &&
      `redirect to ${excerpt(withoutSecrets(headers.location))} not followed`,
    headers['retry-after'] && `retry after ${excerpt(headers['retry-after'])}`,
    describeBody(refused.body),
  ];
  const head = `${refused.what} was refused with HTTP ${status} ${excerpt(statusMessage, 40)}`.trim();
  return new Fault('http', [head, ...details].filter(Boolean).join(': '), {
    status,
    rpcError: isRpcError(error) ? error : undefined,
  });
}
