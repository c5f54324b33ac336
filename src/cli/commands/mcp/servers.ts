import type { Command } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { printableLine } from '../../../core/text.js';
import type { EntryFlags, Listed } from '../../../mcp/servers/manage.js';
import type { ServerEntry } from '../../../mcp/servers/store.js';
import { defineCommand, type JsonOption } from '../../command.js';
import { printResult } from '../../output.js';
import { splitWords, withServerOptions } from './shared.js';

type SaveOptions = JsonOption & { replace?: boolean };

const REPLACE = ['--replace', 'overwrite a saved server of the same name'] as const;

export function registerServers(mcp: Command): void {
  const servers = mcp
    .command('servers')
    .description('keep servers under aliases')
    .addHelpText('after', '\nExample:\n  trvs mcp servers import .vscode/mcp.json');
  const example =
    'trvs mcp servers add docs https://example.com/mcp\ntrvs mcp servers add local -- node server.js';
  withServerOptions(defineCommand(servers, 'add [words...]', 'save a server', example))
    .usage('[options] NAME (URL | -- COMMAND...)')
    .option('--oauth', 'the server needs a login: without one, gate 1 is red')
    .option(...REPLACE)
    .action(add);
  defineCommand(
    servers,
    'import <file>',
    'save the servers in a Claude, Cursor or VS Code file',
    'trvs mcp servers import .mcp.json',
  )
    .option(...REPLACE)
    .action(async (file: string, options: SaveOptions) => {
      await save((await import('../../../mcp/servers/import.js')).readSettingsFile(file), options);
    });
  defineCommand(servers, 'remove <name>', 'forget a saved server', 'trvs mcp servers remove docs').action(
    async (name: string, options: JsonOption) => {
      await (await import('../../../mcp/servers/manage.js')).removeServer(name);
      printResult(options, { removed: name }, () => [`removed ${name}`]);
    },
  );
  defineCommand(
    servers,
    'list',
    'list the saved servers, without checking them',
    'trvs mcp servers list',
  ).action(list);
}

async function add(all: string[], options: SaveOptions & EntryFlags): Promise<void> {
  const { words, command } = splitWords(all, 2);
  const [name, url] = words;
  if (name === undefined)
    throw new TrvsError('USAGE_INVALID', 'Give the server a name. Add --help to see the usage.');
  const { entryFrom } = await import('../../../mcp/servers/manage.js');
  await save(new Map([[name, entryFrom(url, command, options)]]), options);
}

async function save(entries: Map<string, ServerEntry>, options: SaveOptions): Promise<void> {
  const { saveServers } = await import('../../../mcp/servers/manage.js');
  const servers = await saveServers(entries, options.replace ?? false);
  printResult(options, { servers }, () => servers.map(({ name, outcome }) => `${outcome} ${name}`));
}

async function list(options: JsonOption): Promise<void> {
  const servers = (await import('../../../mcp/servers/manage.js')).listServers();
  const width = servers.reduce((most, { name }) => Math.max(most, name.length), 0);
  const line = ({ name, transport, address, sets, login_stored, disabled }: Listed): string => {
    const notes = [
      sets.length > 0 && `sets ${sets.join(', ')}`,
      login_stored && 'login stored',
      disabled && 'disabled',
    ];
    const note = notes.filter(Boolean).join('; ');
    return printableLine(`${name.padEnd(width)}  ${transport.padEnd(5)}  ${address}${note && `  (${note})`}`);
  };
  printResult(options, { servers }, () => (servers.length > 0 ? servers.map(line) : ['No server is saved.']));
}
