// What the released 0.1.0 wrote, which every later release has to open.
import fs from 'node:fs';
import path from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { loginFile, readLogin } from '../../src/mcp/oauth/store.js';
import { serveHttp } from '../../src/tunnel/server/http.js';
import { trvs } from '../support/cli.js';
import { ownHome, scripted } from './support/server.js';

const STORED = path.join(import.meta.dirname, '../fixtures/0.1.0/mcp');
const LOGIN_ORIGIN = 'http://127.0.0.1:8932';
const mcp = (...words) => trvs(['mcp', words[0], '--json', ...words.slice(1)], { cwd: STORED });

beforeEach(() => {
  const home = ownHome();
  for (const kind of ['CONFIG', 'STATE'])
    fs.cpSync(path.join(STORED, kind.toLowerCase()), path.join(home, kind), { recursive: true });
});

test.each([
  ['saved-d1', [], { ok: true, verdict: 'same', expired: true }],
  ['long-numbers', ['--', 'node', 'server.cjs'], { ok: true, verdict: 'reproduced' }],
  ['printed-d2', [], { ok: true, verdict: 'observed' }],
  ['tool-error', [], { ok: false, verdict: 'reproduced', layer: 'tool' }],
])('the receipt %s replays', async (name, command, expected) => {
  expect((await mcp('replay', `receipts/${name}.json`, ...command)).json.replays).toMatchObject([expected]);
});

test.each(['legacy', 'modern'])('a receipt from HTTP replays in the %s era', async (era) => {
  const { url, close } = await serveHttp({ era }, () => {});
  onTestFinished(close);
  const { replays } = (await mcp('replay', 'receipts/http-d0.json', '--server', url)).json;
  expect(replays).toMatchObject([{ ok: true, verdict: 'reproduced' }]);
});

test('the saved servers open whole, and stay so beside a new one', async () => {
  const file = `${process.env.XDG_CONFIG_HOME}/trvs/mcp-servers.json`;
  const before = JSON.parse(fs.readFileSync(file, 'utf8'));
  expect((await trvs(['mcp', 'servers', 'list', '--json'])).json.servers).toMatchObject([
    { name: 'local', address: 'node server.cjs', sets: ['PORT', 'API_KEY'] },
    { name: 'off', disabled: true },
    { name: 'docs', sets: ['X-Api-Key'] },
    { name: 'tracker', login_stored: true },
  ]);
  expect((await trvs(['mcp', 'servers', 'add', 'new', '--', 'true'])).code).toBe(0);
  expect(JSON.parse(fs.readFileSync(file, 'utf8'))).toMatchObject(before);
});

test('the login opens, and its refresh token still buys an access token', async () => {
  const stored = readLogin(`${LOGIN_ORIGIN}/mcp`);
  expect(stored).toMatchObject({ access_token: 'stored-access', scope: 'mcp' });
  const server = await scripted({
    '*': ({ request, body, send, healthy }) => {
      if (request.url === '/token' && body.includes('refresh_token=stored-refresh'))
        return send(200, '{"access_token":"renewed-access","token_type":"Bearer"}');
      return request.headers.authorization === 'Bearer renewed-access' ? healthy() : send(401);
    },
  });
  const moved = JSON.stringify(stored).replaceAll(LOGIN_ORIGIN, new URL(server.url).origin);
  fs.writeFileSync(loginFile(server.url), moved);

  expect((await mcp('check', server.url)).json).toMatchObject({ ok: true, auth: 'oauth' });
});
