import { TrvsError } from '../core/errors.js';
import { shellWord } from '../core/text.js';
import { commandWithoutSecrets, withoutSecrets } from './masking.js';
import { readServers, type ServerEntry } from './servers/store.js';

export interface Launch {
  command: string[];
  env?: Record<string, string>;
  cwd?: string;
  allowBanner?: boolean;
}

/** A server to visit. */
export interface Target {
  /** What lines and receipts call it: the alias, or the address. It holds no secret. */
  name: string;
  saved: boolean;
  entry: ServerEntry;
  /** From `--header` and `--env`, to lay over the entry. Its texts may hold `${VARIABLE}`. */
  given?: { headers?: Record<string, string>; env?: Record<string, string> };
}

/** The URL or the command line, without secrets. */
export function addressOf(entry: ServerEntry): string {
  if ('url' in entry) return withoutSecrets(entry.url);
  return commandWithoutSecrets([entry.command, ...(entry.args ?? [])])
    .map(shellWord)
    .join(' ');
}

export function looksLikeUrl(word: string): boolean {
  return /^[a-z][\w+.-]*:\/\//i.test(word);
}

/** Says what is wrong with a server's URL, if anything is. */
export function problemWithUrl(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol)) return 'is not an http:// or https:// URL';
  return url.username || url.password
    ? 'holds a user name or password; pass credentials as a header'
    : undefined;
}

export function urlTarget(url: string): Target {
  const problem = problemWithUrl(url);
  if (problem) throw new TrvsError('MCP_SERVER_INVALID', `${withoutSecrets(url)} ${problem}.`);
  return unsaved({ url: new URL(url).href });
}

function unsaved(entry: ServerEntry): Target {
  return { name: addressOf(entry), saved: false, entry };
}

export function savedTargets(): Target[] {
  return [...readServers()].map(([name, entry]) => ({ name, saved: true, entry }));
}

/** The server that a command line names: a URL, an alias, a command after `--`, or else MCP_SERVER. */
export function resolveTarget(given: string | undefined, [command, ...args]: string[] = []): Target {
  if (command && given !== undefined) {
    throw new TrvsError('USAGE_INVALID', 'Name a server, or give its command after --, but not both.');
  }
  if (command) return unsaved({ command, args });
  const word = (given ?? process.env.MCP_SERVER)?.trim();
  if (!word) {
    throw new TrvsError(
      'MCP_SERVER_MISSING',
      'Name a server: an alias, a URL or -- COMMAND. Or set MCP_SERVER.',
    );
  }
  if (looksLikeUrl(word)) return urlTarget(word);
  const target = savedTargets().find(({ name }) => name === word);
  if (target) return target;
  const advice =
    'See `trvs mcp servers list`. A URL starts with http:// or https://, and a command follows --.';
  throw new TrvsError('MCP_SERVER_UNKNOWN', `No server is saved as "${withoutSecrets(word)}". ${advice}`);
}
