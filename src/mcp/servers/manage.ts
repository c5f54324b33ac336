import { isDeepStrictEqual } from 'node:util';
import { TrvsError } from '../../core/errors.js';
import { hasLogin } from '../oauth/store.js';
import { addressOf, looksLikeUrl, savedTargets, urlTarget } from '../target.js';
import { parseEntry, type ServerEntry, updateServers } from './store.js';

export interface Saved {
  name: string;
  outcome: 'added' | 'replaced' | 'unchanged';
}

export interface Listed {
  name: string;
  transport: 'http' | 'stdio';
  address: string;
  /** The names of its headers or variables. Their values may be secrets. */
  sets: string[];
  login_stored: boolean;
  disabled: boolean;
}

export interface EntryFlags {
  header?: string[];
  env?: string[];
  oauth?: boolean;
}

function pairs(
  words: string[] | undefined,
  separator: string,
  usage: string,
): Record<string, string> | undefined {
  const entries = words?.map((word) => {
    const at = word.indexOf(separator);
    if (at < 1) throw new TrvsError('USAGE_INVALID', `Write ${usage}.`);
    return [word.slice(0, at).trim(), word.slice(at + 1).trim()];
  });
  return entries && Object.fromEntries(entries);
}

/** The entry that `servers add` describes. A command keeps the current folder, for its relative paths. */
export function entryFrom(
  url: string | undefined,
  [command, ...args]: string[],
  flags: EntryFlags,
): ServerEntry {
  if (url && !command && !flags.env) {
    if (!url.includes('${')) urlTarget(url);
    const headers = pairs(flags.header, ':', "--header 'NAME: VALUE'");
    return parseEntry({ url, headers, oauth: flags.oauth }, 'The new server');
  }
  if (command && !url && !flags.header && !flags.oauth) {
    return { command, args, env: pairs(flags.env, '=', '--env NAME=VALUE'), cwd: process.cwd() };
  }
  throw new TrvsError(
    'USAGE_INVALID',
    'Give a URL (with any --header or --oauth), or -- COMMAND (with any --env).',
  );
}

/** Saves all of the entries or none. One that differs from a saved entry of its name needs `replace`. */
export function saveServers(entries: Map<string, ServerEntry>, replace: boolean): Promise<Saved[]> {
  return updateServers((servers) =>
    [...entries].map(([name, entry]): Saved => {
      if (!/^[^-\p{C}][^\p{C}]*$/u.test(name) || looksLikeUrl(name) || name !== name.trim()) {
        const rule = 'An alias is printable text that is no URL and does not start with a dash.';
        throw new TrvsError('MCP_CONFIG_INVALID', `${JSON.stringify(name)} cannot be an alias. ${rule}`);
      }
      const earlier = servers.get(name);
      servers.set(name, entry);
      if (!earlier) return { name, outcome: 'added' };
      if (isDeepStrictEqual(earlier, JSON.parse(JSON.stringify(entry))))
        return { name, outcome: 'unchanged' };
      if (replace) return { name, outcome: 'replaced' };
      throw new TrvsError(
        'MCP_SERVER_EXISTS',
        `Another server is saved as "${name}", so nothing was saved. Pass --replace.`,
      );
    }),
  );
}

export function removeServer(name: string): Promise<void> {
  return updateServers((servers) => {
    if (servers.delete(name)) return;
    throw new TrvsError(
      'MCP_SERVER_UNKNOWN',
      `No server is saved as "${name}". See \`trvs mcp servers list\`.`,
    );
  });
}

export function listServers(): Listed[] {
  return savedTargets().map(({ name, entry }) => ({
    name,
    transport: 'url' in entry ? 'http' : 'stdio',
    address: addressOf(entry),
    sets: Object.keys(('url' in entry ? entry.headers : entry.env) ?? {}),
    login_stored: 'url' in entry && URL.canParse(entry.url) && hasLogin(new URL(entry.url)),
    disabled: entry.disabled ?? false,
  }));
}
