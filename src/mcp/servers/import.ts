import path from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { TrvsError } from '../../core/errors.js';
import { splitWords } from '../../core/shell-words.js';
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

/** Where an entry belongs. An editor starts a project's servers in the project's folder. */
interface Home {
  folder: string;
  isProject: boolean;
}

function homeOf(file: string): Home {
  const parent = path.dirname(path.resolve(file));
  if (/^\.(vscode|cursor)$/.test(path.basename(parent)))
    return { folder: path.dirname(parent), isProject: true };
  return { folder: parent, isProject: path.basename(file) === '.mcp.json' };
}

function tablesIn(document: JsonObject, file: string): { table: unknown; home: Home }[] {
  const { mcpServers, servers, mcp, projects } = document;
  const own = [mcpServers, servers, isObject(mcp) ? mcp.servers : undefined, document['mcp.servers']];
  // Claude Code keeps each project's servers in the user's one file.
  const perProject = Object.entries(isObject(projects) ? projects : {}).map(([folder, settings]) => ({
    table: isObject(settings) ? settings.mcpServers : undefined,
    home: { folder, isProject: true },
  }));
  return [...own.map((table) => ({ table, home: homeOf(file) })), ...perProject].filter(
    ({ table }) => table != null,
  );
}

/** Cursor lets `command` hold the arguments too. A path with spaces in it stays whole. */
function splitCommand(command: string): { command: string; args?: string[] } {
  if (!/^[\w.-]+ /.test(command)) return { command };
  const words = splitWords(command);
  return { command: words[0] ?? command, args: words.slice(1) };
}

function toEntry(value: unknown, { folder, isProject }: Home, where: string): ServerEntry {
  if (!isObject(value)) throw invalid(`${where} is not an object. Give it a command or a url.`);
  const fields = withoutNulls({
    ...value,
    ...(typeof value.command === 'string' && !value.args && splitCommand(value.command)),
    url: value.url || value.serverUrl || value.httpUrl,
    disabled: value.enabled === false || value.disabled || undefined,
  });
  const entry = mapTexts(parseEntry(fields, where), (text) =>
    text
      .replace(/\$\{(workspaceFolder|workspaceRoot)\}/g, () => folder)
      .replace(/\$\{workspaceFolderBasename\}/g, () => path.basename(folder))
      .replace(/\$\{(pathSeparator|\/)\}/g, path.sep),
  );
  if ('url' in entry) return entry;
  const anchored = (place?: string): string | undefined =>
    !place || place.startsWith('${') ? place : path.resolve(folder, place);
  return {
    ...entry,
    cwd: anchored(entry.cwd ?? (isProject ? '.' : undefined)),
    envFile: anchored(entry.envFile),
  };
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
  for (const { table, home } of tablesIn(parseSettings(file), file)) {
    if (!isObject(table)) throw invalid(`${file}: the servers must be an object of names and entries.`);
    for (const [name, value] of Object.entries(table)) {
      // Two projects may each have a server of one name.
      let alias = name.trim();
      for (let copy = 2; found.has(alias); copy++) alias = `${name.trim()}-${copy}`;
      found.set(alias, toEntry(value, home, `${file}: server "${name}"`));
    }
  }
  if (found.size > 0) return found;
  throw invalid(`${file} lists no servers under "mcpServers" or "servers". Check that it is the right file.`);
}
