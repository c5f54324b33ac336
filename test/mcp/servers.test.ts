// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the editors' files spell variables this way
import fs from 'node:fs';
import { beforeEach, expect, test, vi } from 'vitest';
import { checkAll } from '../../src/mcp/check.js';
import { readSettingsFile } from '../../src/mcp/servers/import.js';
import { saveServers } from '../../src/mcp/servers/manage.js';
import { readServers } from '../../src/mcp/servers/store.js';
import { resolveTarget } from '../../src/mcp/target.js';
import { trvs } from '../support/cli.js';
import { writeFiles } from '../support/files.js';
import { ACCESS, check, ownHome, scripted } from './support/server.js';

let home = '';
beforeEach(() => {
  home = ownHome();
});

const read = (name, content) =>
  Object.fromEntries(readSettingsFile(`${writeFiles(home, { [name]: content })}/${name}`));
const save = (entries, replace = false) => saveServers(new Map(Object.entries(entries)), replace);

test("VS Code's file: a byte order mark, comments, trailing commas and workspace paths", () => {
  const text = `\uFEFF{ // mine\r\n "inputs": [], "servers": { "my db": { "type": "stdio", "command": "node",
    "args": ["\${workspaceFolder}/db.js", 5432,], "env": { "DEBUG": true, "OLD": null }, "envFile": ".env" }, }, }`;
  expect(read('.vscode/mcp.json', text)).toEqual({
    'my db': {
      command: 'node',
      args: [`${home}/db.js`, '5432'],
      env: { DEBUG: 'true' },
      cwd: home,
      envFile: `${home}/.env`,
    },
  });
});

test.each([
  ['Claude and Cursor', { mcpServers: { a: { type: 'http', url: 'https://a.test/mcp' } } }],
  [
    "Claude Code's projects",
    { projects: { '/p': { mcpServers: { a: { url: 'https://a.test/mcp' } } }, '/q': {} } },
  ],
  ["VS Code's settings", { mcp: { servers: { a: { url: 'https://a.test/mcp' } } } }],
])('%s', (_, document) => {
  expect(read('settings.json', JSON.stringify(document))).toEqual({ a: { url: 'https://a.test/mcp' } });
});

test.each([
  ['{\n"mcpServers": {"a": {"command": "x"} "b": {}}}', /bad.json:2:38: CommaExpected/],
  ['{"mcpServers": {"a": {"command": "x", "args": "-y z"}}}', /server "a": args: .*array/],
  ['{"mcpServers": {"a": {}}}', /server "a".*a command or a url/],
  ['{"mcpservers": {}}', /lists no servers/],
])('%j is refused with the place at fault', (text, message) => {
  expect(() => read('bad.json', text)).toThrow(message);
});

test("Cursor's command line in one string, and a path with spaces", () => {
  const mcpServers = { a: { command: 'npx -y pkg "my docs"' }, b: { command: '/opt/My App/server' } };
  expect(read('desktop.json', JSON.stringify({ mcpServers }))).toEqual({
    a: { command: 'npx', args: ['-y', 'pkg', 'my docs'] },
    b: { command: '/opt/My App/server' },
  });
});

test('a clash saves nothing, and racing saves lose nothing', async () => {
  await Promise.all(['a', 'b', 'c'].map((name) => save({ [name]: { command: name } })));
  await expect(save({ d: { command: 'd' }, a: { command: 'other' } })).rejects.toThrow(/--replace/);
  expect([...readServers().keys()].sort()).toEqual(['a', 'b', 'c']);
  expect(await save({ a: { command: 'other' }, b: { command: 'b' } }, true)).toEqual([
    { name: 'a', outcome: 'replaced' },
    { name: 'b', outcome: 'unchanged' },
  ]);
  expect(fs.statSync(`${home}/CONFIG/trvs/mcp-servers.json`).mode & 0o777).toBe(0o600);
});

test('variables are filled in at each visit, and a missing one is red at gate 1', async () => {
  const server = await scripted();
  await save({
    a: { url: server.url, headers: { 'X-Key': '${input:api-key}', 'X-Team': '${TRVS_NO_TEAM:-core}' } },
  });
  expect(await check(resolveTarget('a'))).toMatchObject({
    gate: 1,
    cause: expect.stringContaining('MCP_INPUT_API_KEY'),
  });
  vi.stubEnv('MCP_INPUT_API_KEY', 'k-123456');
  expect(await check(resolveTarget('a'))).toMatchObject({ ok: true, auth: 'header' });
  expect(server.seen[0].headers).toMatchObject({ 'x-key': 'k-123456', 'x-team': 'core' });
});

test('GOLD needs a live green from every saved server, and one at least', async () => {
  const { url } = await scripted();
  const isGold = async () => (await checkAll(ACCESS)).gold;
  expect(await isGold()).toBe(false);
  await save({ a: { url } });
  expect(await isGold()).toBe(true);
  for (const blocker of [{ url, disabled: true }, { url, oauth: true }, { command: '/no/such/server' }]) {
    await save({ b: blocker }, true);
    expect(await isGold()).toBe(false);
  }
});

test('add, list, check --all and remove', async () => {
  const { url } = await scripted();
  await trvs(['mcp', 'servers', 'add', 'docs', url, '--header', 'X-Api-Key: hidden-value']);
  expect((await trvs(['mcp', 'servers', 'list'])).stdout).toBe(`docs  http   ${url}  (sets X-Api-Key)\n`);
  expect(await trvs(['mcp', 'check', '--all'])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/mcp GREEN docs .*\n.*\nGOLD\n$/),
  });
  await trvs(['mcp', 'servers', 'remove', 'docs']);
  expect(readServers().size).toBe(0);
});
