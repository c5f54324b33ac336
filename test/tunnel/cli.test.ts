import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { SaxesParser } from 'saxes';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CARD } from '../../src/tunnel/card/card.js';
import { runCard } from '../../src/tunnel/run.js';
import { settingsFor } from '../../src/tunnel/serve.js';
import { CLI, trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { timeout } from './support.js';

const WAIT = { timeout: 60_000, interval: 50 };

function run(args, env = {}) {
  return trvs(['tunnel', 'run', '--timeout', `${timeout}`, ...args], { env });
}

function start(args, env = {}) {
  const child = spawn(process.execPath, [CLI, 'tunnel', ...args], { env: { ...process.env, ...env } });
  onTestFinished(() => child.kill());
  return child;
}

function isRunning(pid) {
  const stat = `/proc/${pid}/stat`;
  return fs.existsSync(stat) && !/\) Z /.test(fs.readFileSync(stat, 'utf8'));
}

test("trvs's own client passes the whole card, and the ladder gets the receipt", {
  timeout: 400_000,
}, async () => {
  const env = { XDG_STATE_HOME: scratch(), MCP_TOKEN_FILE: '/the/users/own/token' };

  const { code, json } = await run(['--json'], env);

  expect(json.rows.filter(({ status }) => status !== 'pass')).toEqual([]);
  expect(code).toBe(0);
  expect(fs.readdirSync(path.join(env.XDG_STATE_HOME, 'trvs/ladder'))).toEqual(['tunnel.json']);
  expect(
    JSON.parse(fs.readFileSync(path.join(env.XDG_STATE_HOME, 'trvs/ladder/tunnel.json'), 'utf8')),
  ).toEqual({
    trvs_version: json.trvs_version,
    observed_at: json.observed_at,
    ok: true,
    passed: CARD.length,
    failed: 0,
    skipped: 0,
  });
});

test('neither a part of the card nor another client leaves a receipt for the ladder', async () => {
  const env = { XDG_STATE_HOME: scratch() };

  const part = await run(['--skip', 'healthy,fault', '--skip', 'oddity'], env);
  const other = await run(['--probe', 'true {url}'], env);

  expect([part.code, other.code]).toEqual([0, 1]);
  expect(fs.readdirSync(env.XDG_STATE_HOME)).toEqual([]);
});

test('a failure has its reason under it, and in the JUnit file', async () => {
  const junit = path.join(scratch(), 'new/card.xml');
  const check = String.raw`printf '<&\033\357\277\277'; exit 3 # {url}`;
  const only = 'json-check,json-d0-repeats,control-accept';

  const { code, stdout } = await run(['--check', check, '--only', only, '--junit', junit]);

  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^FAIL {2}json-check +green +MUST \(client\) 2025-11-25\/basic\/lifecycle#initialization\n {6}false red/,
  );
  expect(stdout).toMatch(/\ntunnel RED 1 passed, 1 failed, 1 skipped\n$/);
  const tags = [];
  const parser = new SaxesParser();
  parser.on('opentag', (tag) => tags.push(tag));
  parser.write(fs.readFileSync(junit, 'utf8')).close();
  expect(tags.slice(2).map(({ name }) => name)).toEqual([
    'testcase',
    'failure',
    'testcase',
    'skipped',
    'testcase',
  ]);
  expect(tags[3].attributes.message).toBe('false red: the client exited 3: "<&\\u001b\ufffd"');
});

test("a client gets its arguments whole, an empty home folder, and none of the user's variables", async () => {
  const seen = path.join(scratch(), 'seen');
  const call = `{ ls -A ~; printf '%s\\n' '{args}' "{tool}"; env; } > ${seen} # {url}`;

  await run(['--call', call, '--only', 'json-call'], {
    MCP_BEARER_TOKEN: 'real-secret',
    API_KEY: 'real-secret',
  });

  const text = fs.readFileSync(seen, 'utf8');
  const home = /^HOME=(.*)$/m.exec(text)[1];
  expect(text).toMatch(/^\{"text":"through-the-tunnel"\}\necho\n/);
  expect(text).not.toContain('real-secret');
  expect(fs.existsSync(home)).toBe(false);
});

test('an interrupted run ends its clients and leaves no folder', async () => {
  const [pidFile, temporary] = [path.join(scratch(), 'pid'), scratch()];
  const check = `sleep 600 & echo $! > ${pidFile}; wait # {url}`;
  const child = start(['run', '--only', 'json-check', '--timeout', '600', '--check', check], {
    TMPDIR: temporary,
  });
  const [pid] = await vi.waitFor(() => [.../^\d+(?=\n)/.exec(fs.readFileSync(pidFile, 'utf8'))], WAIT);

  child.kill('SIGINT');

  expect((await once(child, 'exit'))[0]).toBe(2);
  await vi.waitFor(() => expect(isRunning(pid)).toBe(false), WAIT);
  expect(fs.readdirSync(temporary)).toEqual([]);
});

test.each([
  ['TUNNEL_ROW_UNKNOWN', { only: ['json-check,wrong-di'] }],
  ['TUNNEL_COMMAND_INVALID', { call: 'client {url} {tool}' }],
  ['TUNNEL_CLIENT_MISSING', { check: 'no-such-client {url}' }],
  ['TUNNEL_NOTHING_RAN', { check: 'true {url}', only: ['oauth-*'] }],
])('%s stops the run', async (code, options) => {
  await expect(runCard({ timeout, ...options })).rejects.toMatchObject({ code });
});

test.each([
  ['TUNNEL_ROW_UNKNOWN', { fault: 'json-check' }],
  ['TUNNEL_OPTIONS_CONFLICT', { fault: 'notification-refused', era: 'modern' }],
  ['TUNNEL_OPTIONS_CONFLICT', { fault: 'session-expired', session: false }],
  ['TUNNEL_OPTIONS_CONFLICT', { fault: 'stream-cut', stdio: true }],
  ['TUNNEL_OPTIONS_CONFLICT', { fault: 'stdio-noise', sse: true }],
])('serve answers %s to %o', (code, options) => {
  expect(() => settingsFor(options)).toThrow(expect.objectContaining({ code }));
});

test('serve follows its flags, and narrates each exchange on a line of its own without the token', async () => {
  const child = start(['serve', '--sse', '--no-session', '--token', 'by-hand', '--fault', 'error-at-list']);
  const narration = [];
  createInterface(child.stderr).on('line', (line) => narration.push(line));
  const [banner] = await once(createInterface(child.stdout), 'line');
  const post = (method, token) =>
    fetch(/http\S+/.exec(banner)[0], {
      method: 'POST',
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method }),
      headers: {
        accept: 'application/json, text/event-stream',
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        'mcp-protocol-version': '2025-11-25',
      },
    });

  await post('ping\n\u001b[2J', 'wrong');
  const answer = await post('tools/list', 'by-hand');

  expect(banner).toMatch(/era=legacy framing=sse session=no auth=bearer$/);
  expect(await answer.text()).toMatch(/^event: message\ndata: .*"error"/);
  await vi.waitFor(() => expect(narration).toHaveLength(2), WAIT);
  expect(narration).toEqual([
    'POST ping\\n\\u001b[2J -> 401 refused: The bearer token is missing or wrong.',
    'POST tools/list -> 200 [error-at-list]',
  ]);
});

test('list gives each row one name and its rule', async () => {
  const { rows } = (await trvs(['tunnel', 'list', '--json'])).json;

  expect(new Set(rows.map(({ name }) => name)).size).toBe(CARD.length);
  expect(rows.find(({ name }) => name === 'wrong-id')).toMatchObject({
    group: 'fault',
    expects: 'red',
    gate: 3,
    rule: { level: 'MUST', binds: 'server', source: '2025-11-25/basic#result-responses' },
  });
});
