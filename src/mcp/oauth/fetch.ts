import type { FetchLike } from '@modelcontextprotocol/client';
import { codeOf, messageOf } from '../../core/errors.js';
import type { Access } from '../access.js';
import { within } from '../deadline.js';
import { excerpt, Fault } from '../fault.js';
import { isPrivateChannel, keepSecret, withoutSecrets } from '../masking.js';
import { chunksOf, HttpClient } from '../wire/http-request.js';

export function requirePrivateChannel(address: string | URL, what: string): void {
  const url = URL.parse(String(address));
  if (url && isPrivateChannel(url)) return;
  throw new Fault(
    'auth',
    `${what} ${excerpt(withoutSecrets(String(address)))} is neither HTTPS nor on loopback`,
  );
}

async function exchange(client: HttpClient, url: URL, init: RequestInit): Promise<Response> {
  if (init.body instanceof URLSearchParams) {
    for (const name of ['code', 'code_verifier', 'client_assertion'])
      keepSecret(init.body.get(name) ?? undefined);
  }
  const headers = { 'user-agent': 'trvs', ...Object.fromEntries(new Headers(init.headers)) };
  const reply = await client.send({
    method: init.method ?? 'GET',
    url,
    headers,
    body: init.body?.toString(),
  });
  const chunks: Buffer[] = [];
  for await (const chunk of chunksOf(reply, `the reply from ${url.host}`)) chunks.push(chunk);
  const body = Buffer.concat(chunks).toString();
  if (body) client.trace?.(`< ${body}`);
  const replyHeaders = Object.entries(reply.headers).map(([name, value]): [string, string] => [
    name,
    `${value}`,
  ]);
  return new Response(body || null, { status: reply.statusCode, headers: replyHeaders });
}

/** A fetch for the SDK's OAuth functions, with the time limit, size limit, trace and causes of any exchange. */
export function oauthFetch({ timeout, trace }: Access): FetchLike {
  return async (address, init = {}) => {
    requirePrivateChannel(address, 'the OAuth address');
    const url = new URL(address);
    const client = new HttpClient(trace);
    try {
      return await within(timeout, exchange(client, url, init), () => client.silence(timeout, url.pathname));
    } finally {
      client.close();
    }
  };
}

/** Names the OAuth step in whatever it throws. */
export async function oauthStep<T>(step: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const code = error instanceof Fault ? undefined : codeOf(error);
    const cause = `${step} failed: ${excerpt(`${code ? `${code}: ` : ''}${messageOf(error)}`, 400)}`;
    throw new Fault(error instanceof Fault ? error.layer : 'auth', cause);
  }
}
