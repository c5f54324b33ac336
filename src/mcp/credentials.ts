import fs from 'node:fs';
import { codeOf } from '../core/errors.js';
import { decodeText } from '../core/text.js';
import type { Access } from './access.js';
import { Fault } from './fault.js';
import { isPrivateChannel, isSecretName, keepSecret, masked, withoutSecrets } from './masking.js';
import { isFresh, isRenewable, type Login, readLogin } from './oauth/store.js';
import type { HttpEntry } from './servers/store.js';
import { expand, expandEntry, mapTexts } from './servers/variables.js';
import { addressOf, type Launch, problemWithUrl, resolveTarget, type Target } from './target.js';

export interface Credential {
  /** The name that a green line shows after `auth=`. */
  source: 'none' | 'header' | 'url' | 'MCP_BEARER_TOKEN' | 'MCP_TOKEN_FILE' | 'oauth';
  headers: Record<string, string>;
  /** Whether the token stands for the client itself, and for no person. */
  isMachine?: boolean;
  /** Replaces a token that the server refused, and says whether it could. */
  renew?: () => Promise<boolean>;
}

export type Reach = Launch | { url: URL; credential: Credential };

const HEADER_VALUE = /^[\t -~]*$/;

/** Gate 1: finds all that the server is configured to need, before anything is started or sent. */
export async function reach(target: Target, access: Access): Promise<Reach> {
  const entry = target.saved ? expandEntry(target.entry) : target.entry;
  const given = mapTexts(target.given ?? {}, expand);
  // Learns the secrets in the address, so that an echo of them is masked.
  addressOf(entry);
  if ('command' in entry) {
    const env = { ...entry.env, ...given.env };
    for (const [name, value] of Object.entries(env)) if (isSecretName(name)) keepSecret(value);
    return {
      command: [entry.command, ...(entry.args ?? [])],
      env,
      cwd: entry.cwd,
      allowBanner: entry.allowBanner,
    };
  }
  const url = urlOf(entry);
  const credential = await credentialFor(
    url,
    { ...entry, headers: { ...entry.headers, ...given.headers } },
    access,
  );
  if (credential.source !== 'none' && !isPrivateChannel(url)) {
    const cause = `the credential from ${credential.source} would cross the network in plain HTTP`;
    throw new Fault('auth', `${cause}, so nothing was sent; use https://`);
  }
  return { url, credential };
}

export function urlOf(entry: HttpEntry): URL {
  const problem = problemWithUrl(entry.url);
  if (problem) throw new Fault('connection', `${withoutSecrets(entry.url)} ${problem}`);
  return new URL(entry.url);
}

async function credentialFor(url: URL, entry: HttpEntry, access: Access): Promise<Credential> {
  const headers: Record<string, string> = { 'user-agent': 'trvs', ...checkedHeaders(entry) };
  if (headers.authorization) return { source: 'header', headers };
  const given = mayUseEnvironment(url, access) ? environmentToken() : undefined;
  if (given) return { source: given.source, headers: { ...headers, authorization: `Bearer ${given.token}` } };
  const login = access.tokens === 'none' ? undefined : readLogin(url);
  if (login) return loginCredential(login, headers, access);
  if (entry.oauth && access.tokens !== 'none') {
    throw new Fault(
      'auth',
      'this server is saved as needing a login, and none is stored; run trvs mcp login',
    );
  }
  if (Object.entries(headers).some(([name, value]) => isSecretName(name) || masked(value) !== value))
    return { source: 'header', headers };
  return { source: withoutSecrets(url.href) === url.href ? 'none' : 'url', headers };
}

function checkedHeaders(entry: HttpEntry): Record<string, string> {
  const headers = Object.entries(entry.headers ?? {}).map(([name, value]) => {
    if (isSecretName(name) || /^\s*bearer /i.test(value)) keepSecret(value.trim());
    if (!HEADER_VALUE.test(value)) throw new Fault('auth', `the header ${name} holds more than ASCII text`);
    if (isSecretName(name) && /^\s*(bearer)?\s*$/i.test(value)) {
      throw new Fault('auth', `the header ${name} is empty`);
    }
    return [name.toLowerCase(), value.trim()];
  });
  return Object.fromEntries(headers);
}

/** A token from the environment belongs to MCP_SERVER where that is set, and else to the server that was typed. */
function mayUseEnvironment(url: URL, { tokens, warn }: Access): boolean {
  const isSet = process.env.MCP_BEARER_TOKEN !== undefined || process.env.MCP_TOKEN_FILE !== undefined;
  if (!isSet || tokens === 'none' || tokens === 'login') return false;
  if (!process.env.MCP_SERVER) return tokens === 'any';
  if (defaultOrigin() === url.origin) return true;
  if (tokens === 'any') warn('the token in the environment was not sent: MCP_SERVER names another origin');
  return false;
}

function defaultOrigin(): string | undefined {
  try {
    const entry = expandEntry(resolveTarget(undefined).entry);
    return 'url' in entry ? new URL(entry.url).origin : undefined;
  } catch {
    return undefined;
  }
}

function environmentToken(): { source: Credential['source']; token: string } {
  const { MCP_BEARER_TOKEN: literal, MCP_TOKEN_FILE: file } = process.env;
  const source = file && !literal ? 'MCP_TOKEN_FILE' : 'MCP_BEARER_TOKEN';
  const token = (file && !literal ? readTokenFile(file) : (literal ?? ''))
    .replace(/^\s*bearer\b\s+/i, '')
    .trim();
  keepSecret(token);
  if (!token)
    throw new Fault(
      'auth',
      `${literal === undefined ? 'MCP_TOKEN_FILE' : source} is set, but the token is empty`,
    );
  if (!/^[!-~]+$/.test(token)) throw new Fault('auth', `${source} must hold one token, in visible ASCII`);
  return { source, token };
}

function readTokenFile(file: string): string {
  try {
    return decodeText(fs.readFileSync(file));
  } catch (error) {
    throw new Fault('auth', `MCP_TOKEN_FILE names ${file}, which cannot be read (${codeOf(error)})`);
  }
}

async function loginCredential(
  stored: Login,
  headers: Record<string, string>,
  access: Access,
): Promise<Credential> {
  let login = stored;
  const renew = async (): Promise<boolean> => {
    if (!isRenewable(login)) return false;
    login = await (await import('./oauth/refresh.js')).refreshLogin(login, access);
    return true;
  };
  if (!isFresh(login) && !(await renew())) {
    throw new Fault('auth', 'the stored login has expired and has no refresh token; run trvs mcp login');
  }
  return {
    source: 'oauth',
    isMachine: login.grant_type === 'client_credentials',
    get headers() {
      return { ...headers, authorization: `Bearer ${login.access_token}` };
    },
    renew,
  };
}
