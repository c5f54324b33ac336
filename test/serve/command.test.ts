import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { CLI, trvs } from '../support/cli.js';
import { answer, FIX, packToy, submission } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { startServer } from '../support/server.js';
import { TOOL, until } from './support.js';

let pkg = '';
beforeAll(async () => {
  pkg = await packToy();
});

/** The error of a server that is given a port in use: any fault that it names instead was found before the bind. */
async function faultOf(args, { folder = pkg, env } = {}) {
  const taken = net.createServer().listen(0, '127.0.0.1');
  await once(taken, 'listening');
  const port = String(taken.address().port);
  const words = ['serve', folder, '--ors', '--json', '--port', port, '--output', scratch(), ...args];
  const { code, json, stderr } = await trvs(words, { env });
  taken.close();
  expect([code, stderr]).toEqual([2, `trvs: ${json.error.code}: ${json.error.message}\n`]);
  return json.error.code;
}

test('the banner shows the profile, the tool and the refusals, and ends "loopback only."', async () => {
  const child = spawn(process.execPath, [CLI, 'serve', pkg, '--ors', '--output', scratch(), '--port', '0']);
  onTestFinished(() => child.kill('SIGKILL'));
  const banner = String(await once(child.stdout, 'data'));
  expect(banner).toMatch(
    /traaviis\.ors-profile\.v1.*tools +submit_candidate\n +refused +observe, step, reset/s,
  );
  expect(banner).toMatch(/http:\/\/127\.0\.0\.1:\d+ .*loopback only\.\n$/);

  // Bound and never served, though a client holds a connection.
  const client = net.connect(Number(/:(\d+) /.exec(banner)[1]), '127.0.0.1').on('error', () => {});
  await once(client, 'connect');
  child.kill('SIGTERM');
  expect(await once(child, 'exit')).toEqual([0, null]);
});

test('a port in use is a coded error', async () => {
  expect(await faultOf([])).toBe('SERVE_PORT_IN_USE');
});

test('the package, the split and the sandbox are checked before the socket binds', async () => {
  const damaged = path.join(scratch(), 'pkg');
  fs.cpSync(pkg, damaged, { recursive: true });
  writeFiles(damaged, { stray: '' });
  expect(await faultOf([], { folder: damaged })).toBe('PACKAGE_DAMAGED');
  expect(await faultOf(['--split', 'nope'])).toBe('PACKAGE_SPLIT_UNKNOWN');
  const broken = writeFiles(scratch(), { bwrap: '#!/bin/sh\nexit 1\n' });
  fs.chmodSync(path.join(broken, 'bwrap'), 0o755);
  expect(await faultOf([], { env: { PATH: `${broken}:${process.env.PATH}` } })).toMatch(/^SANDBOX_/);
});

test('the output folder is checked before the socket binds', async () => {
  const file = path.join(writeFiles(scratch(), { file: '' }), 'file');
  expect(await faultOf(['--output', path.join(file, 'out')])).toBe('OUTPUT_UNWRITABLE');
  expect(await faultOf(['--output', path.join(pkg, 'out')])).toBe('OUTPUT_INSIDE_PACKAGE');
});

test('another address needs --allow-remote, which needs a token', async () => {
  expect(await faultOf(['--host', '0.0.0.0'])).toBe('SERVE_REMOTE_REFUSED');
  expect(await faultOf(['--allow-remote'], { env: { TRVS_TOKEN: ' ' } })).toBe('SERVE_TOKEN_MISSING');
});

test('a right fix keeps its reward when the signal to stop reaches its tests too', async () => {
  const server = await startServer(pkg, { args: ['--sandbox', 'none', '--jobs', '1'] });
  onTestFinished(() => server.stop('SIGKILL'));
  const [mark, count] = [path.join(scratch(), 'pid'), path.join(scratch(), 'count')];
  const slowOnce = answer(`test -e ${mark} || { echo $$ >${mark}; exec sleep 50; }; answer=2`);
  const running = server.submit('toy', submission(slowOnce));
  await until(() => fs.existsSync(mark) && fs.readFileSync(mark, 'utf8').endsWith('\n'));
  const waiting = server.submit('toy', submission(answer(`echo ran >>${count}; exit 1`)));
  await until(async () => /^trvs_test_runs_waiting 1$/m.test((await server.request('GET', '/metrics')).text));
  server.stop();
  await until(async () => (await server.request('GET', '/health')).status === 503);
  process.kill(Number(fs.readFileSync(mark, 'utf8')));
  expect([(await running).reward, (await waiting).reward, await server.exited]).toEqual([1, 0, 0]);
  expect(fs.readFileSync(count, 'utf8')).toBe('ran\n');
});

test('SIGTERM lets a call finish, and the log is JSON with no secret', async () => {
  const token = 'the-token-itself';
  const server = await startServer(pkg, { args: ['--log-level', 'debug'], env: { TRVS_TOKEN: token } });
  onTestFinished(() => server.stop('SIGKILL'));
  const secrets = { 'x-session-id': 'the-sid', 'x-secrets': 'header-secret', 'x-api-key': token };
  await server.request('POST', '/create', { split: 'all', index: 0, secrets: { a: 'body-secret' } }, secrets);
  await server.request('GET', '/nothing?key=query-secret');
  await server.submit('toy', submission(FIX));
  const session = await server.open('toy');
  const pending = server.call(session, TOOL, submission(answer('sleep 1; answer=2')));
  const metrics = async () => (await server.request('GET', '/metrics')).text;
  await until(async () => /^trvs_(calls_in_progress 1|reward_total 2)$/m.test(await metrics()));
  expect(await server.stop()).toBe(0);
  const { reward, metadata } = (await pending).body;
  expect(reward).toBe(1);

  const log = server.stderr().trim().split('\n');
  expect(log.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ msg: 'episode', task: 'toy', reward: 1, episode_id: metadata.episode_id }),
  );
  expect(server.stderr()).not.toMatch(new RegExp(`${token}|${session}|the-sid|-secret|answer=`));
});
