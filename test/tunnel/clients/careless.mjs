// A small client of the 2025 era that is careful but for one flaw: careless.mjs FLAW URL TIMEOUT_MS [TOOL ARGS]
import http from 'node:http';

const [flaw, url, timeout, tool, args] = process.argv.slice(2);
const headers = { accept: 'application/json, text/event-stream', 'content-type': 'application/json' };
if (process.env.MCP_BEARER_TOKEN) headers.authorization = `Bearer ${process.env.MCP_BEARER_TOKEN}`;
let lastId = 0;

function finish(code, text) {
  console.log(text);
  process.exit(code);
}

function ensure(holds, problem) {
  if (!holds) throw new Error(problem);
}

function post(message) {
  return new Promise((resolve, reject) => {
    http
      .request(url, { method: 'POST', headers }, (response) => resolve(response.setEncoding('utf8')))
      .on('error', reject)
      .end(JSON.stringify({ jsonrpc: '2.0', ...message }));
  });
}

async function* messagesIn(response) {
  const streamed = response.headers['content-type'] === 'text/event-stream';
  let text = '';
  for await (const chunk of response) {
    text += chunk.replaceAll('\r\n', '\n');
    if (!streamed) continue;
    const events = text.split('\n\n');
    text = events.pop();
    for (const event of events) {
      const data = [...event.matchAll(/^data: ?(.*)$/gm)].map((match) => match[1]).join('\n');
      if (data) yield JSON.parse(data);
    }
  }
  if (!streamed && text) yield JSON.parse(text);
}

async function request(method, params, mayRenew = true) {
  const id = ++lastId;
  const response = await post({ id, method, params });
  if (response.statusCode === 404 && headers['mcp-session-id'] && mayRenew) {
    await handshake();
    return request(method, params, false);
  }
  ensure(response.statusCode === 200, `HTTP ${response.statusCode}`);
  if (response.headers['mcp-session-id']) headers['mcp-session-id'] = response.headers['mcp-session-id'];
  for await (const message of messagesIn(response)) {
    if (message.method === 'ping') await post({ id: message.id, result: {} });
    if (message.method) continue;
    // The flaw: under HTTP 200, whatever JSON-RPC says is a success.
    if (flaw === 'trusts-200' && (message.error || !message.result)) finish(0, 'HTTP 200');
    ensure(message.id === id && message.result && !message.error, 'no result');
    return message.result;
  }
  throw new Error('no response');
}

async function handshake() {
  delete headers['mcp-session-id'];
  const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: flaw, version: '1' } };
  const { protocolVersion } = await request('initialize', hello);
  ensure(protocolVersion === hello.protocolVersion, 'unknown version');
  headers['mcp-protocol-version'] = protocolVersion;
  const response = await post({ method: 'notifications/initialized' });
  if (flaw === 'ignores-notification' || (flaw === 'trusts-200' && response.statusCode === 200)) return;
  ensure(response.statusCode < 300, 'notification refused');
  for await (const message of messagesIn(response)) ensure(!message.error, 'notification refused');
}

async function listTools(cursor, seen = []) {
  const { tools, nextCursor } = await request('tools/list', { cursor });
  ensure(Array.isArray(tools) && !seen.includes(nextCursor), 'bad list');
  return nextCursor === undefined
    ? tools
    : [...tools, ...(await listTools(nextCursor, [...seen, nextCursor]))];
}

async function callTool({ name, outputSchema }) {
  const result = await request('tools/call', { name, arguments: JSON.parse(args) });
  ensure(Array.isArray(result.content) && !result.isError, JSON.stringify(result));
  for (const key of outputSchema?.required ?? []) {
    ensure(typeof result.structuredContent?.[key] === outputSchema.properties[key].type, 'bad output');
  }
  return result;
}

setTimeout(() => finish(1, 'timed out'), Number(timeout));
try {
  await handshake();
  const tools = await listTools();
  finish(0, JSON.stringify(tool ? await callTool(tools.find(({ name }) => name === tool)) : tools));
} catch (error) {
  finish(1, error.message);
}
