import fs from 'node:fs';
import { beforeEach, expect, test, vi } from 'vitest';
import { observe } from '../../src/mcp/observe.js';
import { replay } from '../../src/mcp/replay.js';
import { saveServers } from '../../src/mcp/servers/manage.js';
import { resolveTarget } from '../../src/mcp/target.js';
import { scratch } from '../support/files.js';
import { ACCESS, ECHO, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

/** Saves a call's receipt, with `forged` laid over it. */
async function record(server, call = {}, forged = {}) {
  const { observation } = await observe(
    resolveTarget(server),
    { kind: 'tool', name: 'echo', arguments: {}, ...call },
    ACCESS,
  );
  const file = `${scratch()}/receipt.json`;
  fs.writeFileSync(file, JSON.stringify({ ...observation, receipt: { ...observation.receipt, ...forged } }));
  return file;
}

// biome-ignore format: one case a line
test.each([
  [{ dclass: 'D0' }, 'one\ntwo', { ok: true, verdict: 'reproduced' }],
  [{ dclass: 'D0' }, 'one\nthree', { ok: false, verdict: 'differs', diff: expect.stringMatching(/^-two.*\n\+three/m) }],
  [{ dclass: 'D1', stable_until: '2999-01-01' }, 'one\ntwo', { ok: true, verdict: 'same', expired: false }],
  [{ dclass: 'D1', stable_until: '2001-01-01T00:00:00+02:00' }, 'new', { ok: true, verdict: 'drifted', expired: true }],
  [{ dclass: 'D1', stable_until: '2999-01-01 10:00:00+0200' }, 'new', { verdict: 'drifted', expired: false }],
  [{ dclass: 'D1', stable_until: '2001-01-01T10:00' }, 'new', { verdict: 'drifted', expired: true }],
  [{ dclass: 'D1' }, 'new', { verdict: 'drifted', expired: null }],
  [{ dclass: 'D2' }, 'one\ntwo', { ok: true, verdict: 'observed' }],
  [{}, 'one\ntwo', { ok: true, verdict: 'observed', dclass: 'D2' }],
])('%j answered with %j', async (call, later, expected) => {
  const server = await scripted({ 'tools/call': (x) => x.say(server.count('tools/call') === 1 ? 'one\ntwo' : later) });
  expect(await replay(await record(server.url, call), ACCESS, {})).toMatchObject(expected);
});

test('a tool that now fails is red in any class', async () => {
  const server = await scripted({
    'tools/call': (x) => x.say('x', { isError: server.count('tools/call') > 1 }),
  });
  expect(await replay(await record(server.url), ACCESS, {})).toMatchObject({
    ok: false,
    gate: 4,
    layer: 'tool',
  });
});

test('an edited result or a broken file is found without a call', async () => {
  const server = await scripted();
  const file = await record(server.url, { dclass: 'D0' });
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('hello', 'howdy'));
  expect(await replay(file, ACCESS, {})).toMatchObject({ ok: false, verdict: 'altered' });
  const { error } = await replay(await record(server.url, {}, { dclass: 'D9' }), ACCESS, {});
  expect(error).toMatchObject({
    code: 'MCP_RECEIPT_INVALID',
    message: expect.stringContaining('receipt.dclass'),
  });
  expect(server.count('tools/call')).toBe(2);
});

test('a receipt starts no command', async () => {
  const marker = `${scratch()}/started`;
  const file = await record(
    (await scripted()).url,
    {},
    { transport: 'stdio', address: `touch ${marker}`, saved: true },
  );
  expect((await replay(file, ACCESS, {})).error.code).toBe('MCP_REPLAY_REFUSED');
  expect(fs.existsSync(marker)).toBe(false);
});

test('a receipt draws no credential to its address, even under the name of a saved server', async () => {
  const [saved, other] = [await scripted(), await scripted()];
  await saveServers(
    new Map([['mine', { url: saved.url, headers: { Authorization: 'Bearer saved-secret' } }]]),
    false,
  );
  const [honest, forged] = [await record('mine'), await record('mine', {}, { address: other.url })];
  vi.stubEnv('MCP_BEARER_TOKEN', 'environment-secret');

  expect(await replay(honest, ACCESS, {})).toMatchObject({ ok: true, auth: 'header' });
  expect(await replay(forged, ACCESS, {})).toMatchObject({ ok: true, auth: 'none' });
  expect(JSON.stringify(other.seen)).not.toContain('secret');
  expect((await replay(forged, ACCESS, { target: resolveTarget(other.url) })).auth).toBe('MCP_BEARER_TOKEN');
});

test("a tool that the server does not mark read-only is repeated only on the user's word", async () => {
  const server = await scripted({ 'tools/list': (x) => x.result({ tools: [{ ...ECHO, annotations: {} }] }) });
  const file = await record(server.url, { dclass: 'D0' });
  expect((await replay(file, ACCESS, {})).error.code).toBe('MCP_REPLAY_REFUSED');
  expect(server.count('tools/call')).toBe(1);
  expect((await replay(file, ACCESS, { allowWrites: true })).verdict).toBe('reproduced');
});
