import path from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { TrvsError } from '../../core/errors.js';
import { isObject, type JsonObject } from '../exact-json.js';
import { readUserFile } from '../user-file.js';
import { parseEntry, type ServerEntry } from './store.js';
import { mapTexts } from './variables.js';

function invalid(message: string): TrvsError {
  return new TrvsError('MCP_CONFIG_INVALID', message);
}

/** Editors allow comments and trailing commas in these files. */
function parseSettings(file: string): JsonObject {
  const text = readUserFile(file, 64, 'MCP_CONFIG_INVALID');
  const errors: ParseError[] = [];
  const document: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (!first) return isObject(document) ? document : {};
  const lines = text.slice(0, first.offset).split(/\r\n?|\n/);
  const place = `${file}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}`;
  throw invalid(`${place}: ${printParseErrorCode(first.error)}. Mend the JSON there, and save it as UTF-8.`);
}

/** The tables of servers in a file, each with the project folder that it is for. */
function tablesIn(document: JsonObject, file: string): { table: unknown; folder: string }[] {
  const parent = path.dirname(path.resolve(file));
  const folder = /^\.(vscode|cursor)$/.test(path.basename(parent)) ? path.dirname(parent) : parent;
  const { mcpServers, servers, mcp, projects } = document;
  const own = [mcpServers, servers, isObject(mcp) ? mcp.servers : undefined, document['mcp.servers']];
  // Claude Code keeps each project's servers in the user's one file.
  const perProject = Object.entries(isObject(projects) ? projects : {}).map(([project, settings]) => ({
    table: isObject(settings) ? settings.mcpServers : undefined,
    folder: project,
  }));
  return [...own.map((table) => ({ table, folder })), ...perProject].filter(({ table }) => table != null);
}

function toEntry(value: unknown, folder: string, where: string): ServerEntry {
  if (!isObject(value)) throw invalid(`${where} is not an object. Give it a command or a url.`);
  const { serverUrl, httpUrl, ...rest } = value;
  const fields = {
    ...rest,
    url: rest.url || serverUrl || httpUrl,
    disabled: rest.enabled === false || rest.disabled,
  };
  const entry = mapTexts(parseEntry(withoutNulls(fields), where), (text) =>
    text
      .replace(/\$\{(workspaceFolder|workspaceRoot)\}/g, () => folder)
      .replace(/\$\{workspaceFolderBasename\}/g, () => path.basename(folder))
      .replace(/\$\{(pathSeparator|\/)\}/g, path.sep),
  );
  if ('url' in entry) return entry;
  // An editor starts a project's servers in the project, so their relative paths have to go on working.
  const anchored = (place: string): string => (place.startsWith('${') ? place : path.resolve(folder, place));
  return { ...entry, cwd: anchored(entry.cwd ?? '.'), envFile: entry.envFile && anchored(entry.envFile) };
}

function withoutNulls(fields: JsonObject): JsonObject {
  const kept = Object.entries(fields).filter(([, value]) => value != null);
  return Object.fromEntries(
    kept.map(([name, value]) => [name, isObject(value) ? withoutNulls(value) : value]),
  );
}

/** Reads the servers in a settings file of Claude, Cursor or VS Code. It starts none of them. */
export function readSettingsFile(file: string): Map<string, ServerEntry> {
  const found = new Map<string, ServerEntry>();
  for (const { table, folder } of tablesIn(parseSettings(file), file)) {
    if (!isObject(table)) throw invalid(`${file}: the servers must be an object of names and entries.`);
    for (const [name, value] of Object.entries(table)) {
      // Two projects may each have a server of one name.
      let alias = name.trim();
      for (let copy = 2; found.has(alias); copy++) alias = `${name.trim()}-${copy}`;
      found.set(alias, toEntry(value, folder, `${file}: server "${name}"`));
    }
  }
  if (found.size > 0) return found;
  throw invalid(`${file} lists no servers under "mcpServers" or "servers". Check that it is the right file.`);
}
