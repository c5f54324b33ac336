// Who may talk to the server.
import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { TrvsError } from '../core/errors.js';

const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i;

export interface Access {
  allowRemote?: boolean;
  token?: string;
}

/** Throws unless the operator has asked for what this address exposes. */
export function checkBind(host: string, { allowRemote, token }: Access): void {
  if (!allowRemote && !LOOPBACK.test(host)) {
    throw new TrvsError(
      'SERVE_REMOTE_REFUSED',
      `--host ${host} is not a loopback address. To serve other machines, add --allow-remote and set TRVS_TOKEN.`,
    );
  }
  if (allowRemote && !token) {
    throw new TrvsError(
      'SERVE_TOKEN_MISSING',
      '--allow-remote needs a token. Set TRVS_TOKEN to a long random text, and give it to the clients.',
    );
  }
  if (token && !/^[\x20-\x7e]+$/.test(token))
    throw new TrvsError('SERVE_TOKEN_INVALID', 'TRVS_TOKEN travels in a header, so it must be plain ASCII.');
}

/** A web page can reach a loopback port directly, which shows in Origin, or by rebinding its own name, which shows in Host. */
export function checkCaller({ host = '', origin }: IncomingHttpHeaders, { allowRemote }: Access): void {
  if (!allowRemote && !LOOPBACK.test(host.replace(/:\d+$/, ''))) {
    throw new TrvsError(
      'ORS_FORBIDDEN',
      'The Host header must name a loopback address. To serve under another name, add --allow-remote.',
    );
  }
  if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host)
    throw new TrvsError(
      'ORS_FORBIDDEN',
      'Requests from web pages are refused: this one has a foreign Origin.',
    );
}

/** It takes as long whichever character differs. */
export function isSameSecret(offered: string, secret: string): boolean {
  return timingSafeEqual(hash('sha256', offered, 'buffer'), hash('sha256', secret, 'buffer'));
}

/** True too where the server has none. */
export function hasToken(headers: IncomingHttpHeaders, { token }: Access): boolean {
  const offered = [/^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1], headers['x-api-key']];
  return !token || offered.some((one) => typeof one === 'string' && isSameSecret(one, token));
}

export function checkToken(headers: IncomingHttpHeaders, access: Access): void {
  if (hasToken(headers, access)) return;
  throw new TrvsError(
    'ORS_UNAUTHORIZED',
    'Send the server\'s token, as "Authorization: Bearer TOKEN" or as "X-API-Key: TOKEN".',
  );
}
