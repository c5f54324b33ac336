// HTTPS_PROXY and NO_PROXY, as curl reads them.
import type { IncomingMessage } from 'node:http';
import { BlockList, isIP, type Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { codeOf } from '../../core/errors.js';
import { excerpt, Fault } from '../fault.js';
import { keepSecret } from '../masking.js';

function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function isInRange(host: string, range: string): boolean {
  const [, network = '', bits] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const family = isIP(host);
  const longest = family === 4 ? 32 : 128;
  const prefix = Number(bits ?? longest);
  if (family !== isIP(network) || prefix > longest) return false;
  const list = new BlockList();
  list.addSubnet(network, prefix, family === 4 ? 'ipv4' : 'ipv6');
  return list.check(host, family === 4 ? 'ipv4' : 'ipv6');
}

/** An entry is `*`, a domain with all under it, an address or a CIDR range. It may end in a port. */
function exempts(entry: string, url: URL): boolean {
  const [, written = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (port !== undefined && port !== (url.port || '443')) return false;
  const [name, host] = [written.replace(/^\[|\]$|^\*?\./g, ''), bareHost(url)];
  if (name === '*') return true;
  return isIP(host) ? isInRange(host, name) : `.${host}`.endsWith(`.${name}`);
}

/** The proxy that a request to this URL goes through. Plain HTTP goes through none. */
export function proxyFor(url: URL): URL | undefined {
  const { https_proxy, HTTPS_PROXY, no_proxy, NO_PROXY } = process.env;
  const setting = (https_proxy || HTTPS_PROXY)?.trim();
  if (!setting || url.protocol !== 'https:') return undefined;
  const exemptions = (no_proxy || NO_PROXY || '').toLowerCase().split(/[\s,]+/);
  if (exemptions.some((entry) => entry && exempts(entry, url))) return undefined;
  const proxy = URL.parse(setting.includes('://') ? setting : `http://${setting}`);
  if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
  throw new Fault('connection', 'HTTPS_PROXY is not an http:// or https:// URL, so nothing was sent');
}

function authorization({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  const encoded = Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64');
  for (const secret of [percentDecode(password), encoded]) keepSecret(secret);
  return { 'proxy-authorization': `Basic ${encoded}` };
}

/** A socket that the proxy has joined to the server. A refusal is the proxy's, and never taken for the server's. */
export function connectThrough(proxy: URL, url: URL, signal: AbortSignal): Promise<Socket> {
  const http = process.getBuiltinModule(proxy.protocol === 'https:' ? 'node:https' : 'node:http');
  const path = `${url.hostname}:${url.port || 443}`;
  const headers = { host: path, ...authorization(proxy) };
  const host = bareHost(proxy);
  // The certificate to expect is the proxy's, where Node would go by the Host header.
  const servername = isIP(host) ? '' : host;
  const request = http.request({
    method: 'CONNECT',
    host,
    port: proxy.port,
    path,
    headers,
    servername,
    signal,
  });
  return new Promise((resolve, reject) => {
    const fail = (cause: string): void =>
      reject(new Fault('connection', `the proxy ${proxy.host} ${cause}; nothing of MCP was tested`));
    request.on('error', (error) => fail(`cannot be reached (${codeOf(error)})`));
    request.on('connect', ({ statusCode = 0, statusMessage = '' }: IncomingMessage, socket: Socket) => {
      if (statusCode >= 200 && statusCode < 300) return resolve(socket);
      socket.destroy();
      fail(`refused to connect to ${path} with HTTP ${statusCode} ${excerpt(statusMessage, 40)}`.trim());
    });
    request.end();
  });
}
