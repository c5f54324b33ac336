import { TrvsError } from '../../core/errors.js';
import type { Endpoint } from '../../execution/private-network.js';

const MAX_ENDPOINTS = 32;
const HOST = /^([\w-]+(\.[\w-]+)*\.?|\[[\da-f:]+\])$/;

function endpointOf(given: string): Endpoint {
  const isUrl = /^https?:\/\//i.test(given);
  // A scheme that has no usual port keeps the one that is given.
  const url = URL.parse(isUrl ? given : `tcp://${given}`);
  const port = Number(url?.port || (isUrl && (url?.protocol === 'https:' ? 443 : 80)));
  const host = url?.hostname.toLowerCase() ?? '';
  if (port > 0 && HOST.test(host)) return { host: host.replace(/^\[|\]$/g, ''), port };
  throw new TrvsError(
    'USAGE_INVALID',
    '--agent-endpoint takes HOST:PORT or a URL, such as localhost:8000 or https://api.example.com/v1.',
  );
}

/** Reads `HOST:PORT`s and URLs. */
export function endpointsOf(given: string[]): Endpoint[] {
  if (given.length > MAX_ENDPOINTS)
    throw new TrvsError('USAGE_INVALID', `Give --agent-endpoint ${MAX_ENDPOINTS} times at most.`);
  return [...new Map(given.map(endpointOf).map((one) => [`${one.host} ${one.port}`, one])).values()];
}
