import { isDeepStrictEqual } from 'node:util';
import { TrvsError } from '../../core/errors.js';
import { hasLogin } from '../oauth/store.js';
import { addressOf, looksLikeUrl, savedTargets, type Target, urlTarget } from '../target.js';
import { HEADER_NAME, parseEntry, type ServerEntry, updateServers } from './store.js';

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
  allowBanner?: boolean;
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

function headersIn({ header }: EntryFlags): Record<string, string> | undefined {
  const headers = pairs(header, ':', "--header 'NAME: VALUE'");
  if (Object.keys(headers ?? {}).every((name) => HEADER_NAME.test(name))) return headers;
  throw new TrvsError('USAGE_INVALID', "Write --header 'NAME: VALUE', with a name that HTTP allows.");
}

function variablesIn({ env }: EntryFlags): Record<string, string> | undefined {
  return pairs(env, '=', '--env NAME=VALUE');
}

/** A server with the headers or variables that the command line adds, for this visit alone. */
export function withFlags(target: Target, flags: EntryFlags): Target {
  if ('url' in target.entry ? flags.env : flags.header)
    throw new TrvsError(
      'USAGE_INVALID',
      '--header is for a server at a URL, and --env for one that is started.',
    );
  return { ...target, given: { headers: headersIn(flags), env: variablesIn(flags) } };
}

/** The entry that `servers add` describes. A command keeps the current folder, for its relative paths. */
export function entryFrom(
  url: string | undefined,
  [command, ...args]: string[],
  flags: EntryFlags,
): ServerEntry {
  if (url && !command && !flags.env && !flags.allowBanner) {
    if (!url.includes('${')) urlTarget(url);
    return parseEntry({ url, headers: headersIn(flags), oauth: flags.oauth }, 'The new server');
  }
  if (command && !url && !flags.header && !flags.oauth) {
    return { command, args, env: variablesIn(flags), cwd: process.cwd(), allowBanner: flags.allowBanner };
  }
  throw new TrvsError(
    'USAGE_INVALID',
    'Give a URL (with any --header or --oauth), or -- COMMAND (with any --env or --allow-banner).',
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
