import path from 'node:path';
import * as z from 'zod';
import { writeFileAtomic } from '../../core/atomic.js';
import { TrvsError } from '../../core/errors.js';
import { userFolder } from '../../core/locations.js';
import { isObject } from '../exact-json.js';
import { withLock } from '../lock.js';
import { firstIssue, readOwnFile } from '../user-file.js';

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** Made on demand: a visit to a URL needs none, and they take a while to build. */
function entrySchemas() {
  // Editors accept `"PORT": 3000`, and people write it.
  const text = z.union([z.string(), z.number(), z.boolean()], 'expected a string').transform(String);
  const common = { disabled: z.boolean().optional(), envFile: z.string().optional() };
  const http = z.object({
    url: z.string().trim().min(1),
    /** `sse` is the HTTP+SSE transport of 2024-11-05. */
    type: z.literal('sse').optional().catch(undefined),
    headers: z.record(z.string().regex(HEADER_NAME), text).optional(),
    /** The server needs a stored login. */
    oauth: z.boolean().optional().catch(undefined),
    ...common,
  });
  const stdio = z.object({
    command: z.string('expected a command or a url').trim().min(1),
    args: z.array(text).optional(),
    env: z.record(z.string(), text).optional(),
    cwd: z.string().optional(),
    /** The server writes other lines than messages to stdout. */
    allowBanner: z.boolean().optional().catch(undefined),
    ...common,
  });
  return { http, stdio };
}

type EntrySchemas = ReturnType<typeof entrySchemas>;
let schemas: EntrySchemas | undefined;

export type HttpEntry = z.infer<EntrySchemas['http']>;
/** A saved server, in the shape of an `mcpServers` entry. Its texts may hold `${VARIABLE}`. */
export type ServerEntry = HttpEntry | z.infer<EntrySchemas['stdio']>;

/** Checks one entry. `where` names it in the error. */
export function parseEntry(value: unknown, where: string): ServerEntry {
  schemas ??= entrySchemas();
  const parsed = (isObject(value) && 'url' in value ? schemas.http : schemas.stdio).safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TrvsError('MCP_CONFIG_INVALID', `${where}: ${firstIssue(parsed.error)}. Mend that entry.`);
}

function serversFile(): string {
  return path.join(userFolder('CONFIG'), 'mcp-servers.json');
}

export function readServers(): Map<string, ServerEntry> {
  const file = serversFile();
  const document = readOwnFile(file);
  if (document === undefined) return new Map();
  if (!isObject(document) || !isObject(document.mcpServers)) {
    throw new TrvsError(
      'MCP_CONFIG_INVALID',
      `${file} is not JSON with an "mcpServers" object. Mend or remove it.`,
    );
  }
  const entries = Object.entries(document.mcpServers);
  return new Map(entries.map(([name, entry]) => [name, parseEntry(entry, `${file}: server "${name}"`)]));
}

/** Lets `change` edit the saved servers, and writes them back. Entries may hold secrets, hence the mode. */
export function updateServers<T>(change: (servers: Map<string, ServerEntry>) => T): Promise<T> {
  return withLock(serversFile(), async () => {
    const servers = readServers();
    const outcome = change(servers);
    const document = { mcpServers: Object.fromEntries(servers) };
    await writeFileAtomic(serversFile(), `${JSON.stringify(document, null, 2)}\n`, 0o600);
    return outcome;
  });
}
