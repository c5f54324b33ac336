import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Control, ProbeRequest } from './card/row.js';
import { failure, type RowGrade } from './judge.js';
import { serveHttp } from './server/http.js';
import { CAPABILITIES_KEY, type Json, LEGACY_VERSIONS, MODERN_VERSION, VERSION_KEY } from './server/wire.js';

const LIST = { id: 2, method: 'tools/list', params: {} };

async function post(url: string, { headers, message }: ProbeRequest) {
  const sent = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
  const request = http.request(url, { method: 'POST', headers: sent, agent: false });
  const [response] = (await once(
    request.end(JSON.stringify({ jsonrpc: '2.0', ...message })),
    'response',
  )) as [IncomingMessage];
  const reason: unknown = JSON.parse((await text(response)) || '{}').error?.data?.reason;
  return { status: response.statusCode, session: response.headers['mcp-session-id']?.toString(), reason };
}

/** A request for the list of tools that the server has to accept, in a session of its own. */
async function goodRequest(url: string, { server }: Control, notifies: boolean): Promise<ProbeRequest> {
  const common = {
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    authorization: server?.token && `Bearer ${server.token}`,
  };
  if (server?.era === 'modern') {
    const _meta: Json = { [VERSION_KEY]: MODERN_VERSION, [CAPABILITIES_KEY]: {} };
    const headers = { ...common, 'mcp-protocol-version': MODERN_VERSION, 'mcp-method': LIST.method };
    return { headers, message: { ...LIST, params: { _meta } } };
  }
  const [protocolVersion] = LEGACY_VERSIONS;
  const params = { protocolVersion, capabilities: {}, clientInfo: { name: 'control', version: '1' } };
  const { session } = await post(url, { headers: common, message: { id: 1, method: 'initialize', params } });
  const headers = { ...common, 'mcp-protocol-version': protocolVersion, 'mcp-session-id': session };
  if (notifies) await post(url, { headers, message: { method: 'notifications/initialized', params: {} } });
  return { headers, message: LIST };
}

/** Passes when the server accepts a good request, and refuses the spoiled one for the stated reason. */
export async function runControl(control: Control): Promise<RowGrade> {
  const { url, close } = await serveHttp(control.server ?? {}, () => {});
  try {
    const good = await post(url, await goodRequest(url, control, true));
    if (good.status !== 200)
      return failure(`the server refused a good request: ${good.status} (${good.reason})`);
    const { status, reason } = await post(
      url,
      control.spoil(await goodRequest(url, control, !control.skipsNotification)),
    );
    const { refused } = control;
    if (status === refused.status && reason === refused.reason) return { status: 'pass' };
    return failure(
      `the server answered ${status} (${reason ?? 'no refusal'}), not ${refused.status} (${refused.reason})`,
    );
  } finally {
    close();
  }
}
