import { createPrivateKey } from 'node:crypto';
import {
  type AddClientAuthentication,
  createPrivateKeyJwtAuth,
  selectClientAuthMethod,
} from '@modelcontextprotocol/client';
import { codeOf } from '../../core/errors.js';
import { Fault } from '../fault.js';
import { readUserFile } from '../user-file.js';
import type { Grant } from './store.js';

const ALGORITHMS: Record<string, string> = {
  rsa: 'RS256',
  prime256v1: 'ES256',
  secp384r1: 'ES384',
  secp521r1: 'ES512',
};

function readKey(file: string): { privateKey: string; alg: string } {
  try {
    const key = createPrivateKey(readUserFile(file, 1, 'FILE_ACCESS'));
    const alg = ALGORITHMS[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ''];
    if (alg) return { privateKey: key.export({ type: 'pkcs8', format: 'pem' }) as string, alg };
  } catch (error) {
    throw new Fault(
      'auth',
      `${file} cannot be read as a private key in PEM, with no passphrase (${codeOf(error)})`,
    );
  }
  throw new Fault('auth', `the key in ${file} is neither RSA nor on the curves P-256, P-384 and P-521`);
}

/** How the client proves itself at an endpoint that takes these methods. */
export function clientAuthentication(
  { client, key_file }: Grant,
  methods: string[] = [],
): AddClientAuthentication {
  const { client_id, client_secret } = client;
  if (key_file)
    return createPrivateKeyJwtAuth({ issuer: client_id, subject: client_id, ...readKey(key_file) });
  const method = selectClientAuthMethod(client, methods);
  return (headers, params) => {
    if (method === 'client_secret_basic') {
      headers.set(
        'authorization',
        `Basic ${Buffer.from(`${client_id}:${client_secret}`).toString('base64')}`,
      );
      return;
    }
    params.set('client_id', client_id);
    if (method === 'client_secret_post' && client_secret) params.set('client_secret', client_secret);
  };
}
