import { beforeEach, expect, test } from 'vitest';
import { trvsVersion } from '../../src/core/locations.js';
import { checkServer } from '../../src/mcp/check.js';
import { readLadder, recordCheck } from '../../src/mcp/ladder.js';
import { urlTarget } from '../../src/mcp/target.js';
import { trvs } from '../support/cli.js';
import { writeFiles } from '../support/files.js';
import { ACCESS, check, HANDSHAKE, ownHome, scripted } from './support/server.js';

let home = '';
beforeEach(() => {
  home = ownHome();
});

const witnessed = () => readLadder().flatMap(({ tier, status }) => (status === 'WITNESSED' ? [tier] : []));

test('with no receipt, each tier is pending and names the command that earns it', async () => {
  const { stdout } = await trvs(['mcp', 'ladder']);
  expect(stdout).toMatch(
    /^tier 1 .*PENDING.*trvs tunnel run\ntier 2 .*PENDING.*--independent.*\ntier 3 .*PENDING.*login/,
  );
});

test.each([
  [{}, [1]],
  [{ trvs_version: '0.0.0' }, []],
  [{ ok: false, failed: 1 }, []],
  [{ passed: 'many' }, []],
])('a tunnel receipt with %j earns %j', (fields, tiers) => {
  const run = {
    trvs_version: trvsVersion(),
    observed_at: '2030-01-01T00:00:00Z',
    ok: true,
    passed: 9,
    failed: 0,
  };
  writeFiles(home, { 'STATE/trvs/ladder/tunnel.json': JSON.stringify({ ...run, ...fields }) });
  expect(witnessed()).toEqual(tiers);
});

test('tier 2 needs a declared green against a server that is not ours', async () => {
  const named = (name) =>
    scripted({ initialize: (x) => x.result({ ...HANDSHAKE, serverInfo: { name, version: '1' } }) });
  const failing = await scripted({ 'tools/list': (x) => x.send(500) });
  const theirs = urlTarget((await named('theirs')).url);
  for (const { url } of [await named('trvs'), await named('trvs-tunnel'), failing]) {
    await checkServer(urlTarget(url), ACCESS, true);
  }
  await checkServer(theirs, ACCESS);
  expect(witnessed()).toEqual([]);
  await checkServer(theirs, ACCESS, true);
  await checkServer(theirs, ACCESS);
  expect(witnessed()).toEqual([2]);
});

test('tier 3 needs both a credential and another machine', async () => {
  const green = await check((await scripted()).url);
  await recordCheck({ ...green, auth: 'oauth' }, false);
  await recordCheck({ ...green, remote: true }, false);
  expect(witnessed()).toEqual([]);
  await recordCheck({ ...green, auth: 'oauth', remote: true }, false);
  expect(witnessed()).toEqual([3]);
});
