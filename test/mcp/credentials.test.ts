import fs from 'node:fs';
import { beforeEach, expect, test, vi } from 'vitest';
import { checkAll } from '../../src/mcp/check.js';
import { saveServers } from '../../src/mcp/servers/manage.js';
import { resolveTarget } from '../../src/mcp/target.js';
import { trvs } from '../support/cli.js';
import { scratch, writeFiles } from '../support/files.js';
import { ACCESS, check, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

const TOKEN = 'tok-3f9a61c07be2';
const tokensSeen = (server) => [...new Set(server.seen.map(({ headers }) => headers.authorization))];

test('a token file is read as people save it', async () => {
  vi.stubEnv('MCP_TOKEN_FILE', `${writeFiles(scratch(), { token: `\uFEFFBearer ${TOKEN}\r\n` })}/token`);
  const server = await scripted();
  expect(await check(server.url)).toMatchObject({ ok: true, auth: 'MCP_TOKEN_FILE' });
  expect(tokensSeen(server)).toEqual([`Bearer ${TOKEN}`]);
});

test.each([
  ['MCP_BEARER_TOKEN', '', /MCP_BEARER_TOKEN is set, but the token is empty/],
  ['MCP_BEARER_TOKEN', 'two\nlines', /one token/],
  ['MCP_TOKEN_FILE', '/no/such/token', /cannot be read/],
])('%s=%j is red at gate 1, and nothing is sent', async (name, value, cause) => {
  vi.stubEnv(name, value);
  const server = await scripted();
  expect(await check(server.url)).toMatchObject({
    gate: 1,
    layer: 'auth',
    cause: expect.stringMatching(cause),
  });
  expect(server.seen).toEqual([]);
});

test('a token goes over plain HTTP to loopback addresses only', async () => {
  vi.stubEnv('MCP_BEARER_TOKEN', TOKEN);
  const server = await scripted();
  // This address would reach our own server, and is no loopback address.
  const verdict = await check(server.url.replace('127.0.0.1', '0.0.0.0'));
  expect(verdict).toMatchObject({ gate: 1, cause: expect.stringMatching(/plain HTTP/) });
  expect(server.seen).toEqual([]);
});

test('a redirect to another origin is not followed', async () => {
  vi.stubEnv('MCP_BEARER_TOKEN', TOKEN);
  const other = await scripted();
  const server = await scripted({ '*': (x) => x.send(307, '', 'text/plain', { location: other.url }) });
  expect(await check(server.url)).toMatchObject({ layer: 'http', cause: expect.stringContaining(other.url) });
  expect(other.seen).toEqual([]);
});

test("a token in the environment goes to MCP_SERVER's origin, and to no other saved server", async () => {
  const [mine, other] = [await scripted(), await scripted()];
  await saveServers(new Map(Object.entries({ mine: { url: mine.url }, other: { url: other.url } })), false);
  vi.stubEnv('MCP_BEARER_TOKEN', TOKEN);
  await checkAll(ACCESS);
  expect(tokensSeen(mine)).toEqual([undefined]);

  vi.stubEnv('MCP_SERVER', 'mine');
  await checkAll(ACCESS);
  await check(resolveTarget('other'));
  expect(tokensSeen(mine)).toContain(`Bearer ${TOKEN}`);
  expect(tokensSeen(other)).toEqual([undefined]);
});

test('no output or receipt holds a secret, even where the server echoes it', async () => {
  const server = await scripted({
    'tools/call': (x) => x.say(`${x.request.headers.authorization} at ${x.request.url}`, { isError: true }),
  });
  const file = `${scratch()}/receipt.json`;
  const words = ['mcp', 'call', `${server.url}?api_key=key-77aa0d41`, 'echo', '--trace', '--save', file];
  const { stdout, stderr } = await trvs(words, { env: { MCP_BEARER_TOKEN: TOKEN } });

  expect(stdout).toContain('Bearer *** at /mcp?api_key=***');
  expect(stderr).toMatch(/^curl .*-H 'authorization: Bearer \*\*\*'.*tools\/call/m);
  expect(stdout + stderr + fs.readFileSync(file)).not.toMatch(/3f9a61c07be2|77aa0d41/);
});

test("a command's secrets stay out of its name", () => {
  const command = [
    'srv',
    '--api-key',
    'abc',
    '--token=def',
    'postgres://me:ghi@db/x',
    'Authorization: Bearer jkl',
    '-v',
  ];
  expect(resolveTarget(undefined, command).name).toBe(
    "srv --api-key '***' '--token=***' 'postgres://me:***@db/x' 'Authorization: ***' -v",
  );
});
