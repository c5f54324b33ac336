import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { codeOf, TrvsError } from '../../core/errors.js';

export interface Callback {
  redirectUrl: string;
  /** The query that the issuer sent the browser back with: at our port, or in a URL pasted on stdin. */
  query: Promise<URLSearchParams>;
  close(): void;
}

export async function openCallback(port: number, say: (message: string) => void): Promise<Callback> {
  let deliver: (query: URLSearchParams) => void;
  const query = new Promise<URLSearchParams>((resolve) => {
    deliver = resolve;
  });
  const offer = (address: string): boolean => {
    const url = URL.parse(address.trim(), 'http://127.0.0.1');
    const isReturn =
      url?.pathname === '/callback' && ['code', 'error'].some((name) => url.searchParams.has(name));
    if (isReturn) deliver(url.searchParams);
    return isReturn;
  };

  const server = createServer((request, response) => {
    const isReturn = offer(request.url ?? '');
    response.writeHead(isReturn ? 200 : 404, { 'content-type': 'text/plain', connection: 'close' });
    response.end(
      isReturn ? 'trvs has the answer. The terminal says whether the login worked.\n' : 'Not found.\n',
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new TrvsError(
      'MCP_PORT_UNAVAILABLE',
      `Cannot listen on port ${port} (${codeOf(error)}). Choose another --port.`,
    );
  });
  const pasted = createInterface({ input: process.stdin }).on('line', (line) => {
    if (line.trim() && !offer(line))
      say('That is not the address. It holds /callback?code=; paste all of it.');
  });
  return {
    redirectUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    query,
    close() {
      pasted.close();
      process.stdin.destroy();
      server.close().closeAllConnections();
    },
  };
}

/** Tries the user's browser. The address is printed too, so a failure needs no report. */
export function openBrowser(url: URL): void {
  const opener = process.env.BROWSER || (process.platform === 'darwin' ? 'open' : 'xdg-open');
  spawn(opener, [url.href], { stdio: 'ignore', detached: true })
    .on('error', () => {})
    .unref();
}
