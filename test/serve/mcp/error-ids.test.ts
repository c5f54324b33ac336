import { beforeAll, expect, test } from 'vitest';
import { trvs } from '../../support/cli.js';
import { packToy } from '../../support/environment.js';
import { scratch } from '../../support/files.js';
import { post, serve } from './support.js';

const ping = { jsonrpc: '2.0', id: 7, method: 'ping' };

let folder;
let url;
beforeAll(async () => {
  folder = await packToy();
  url = (await serve(folder)).serving.mcp_url;
});

test.each([
  ['text that is no JSON', '{', {}, undefined],
  ['JSON that is no message', { id: null }, {}, undefined],
  ['an empty batch', [], {}, undefined],
  ["another site's page", ping, { origin: 'http://page.example' }, undefined],
  ['a request that accepts no stream', ping, { accept: 'application/json' }, 7],
  ['an unknown version', ping, { 'mcp-protocol-version': '1999-01-01' }, 7],
])("the error for %s has the request's id, or none", async (_, body, headers, id) => {
  const answer = await (await post(url, body, headers)).json();
  expect([typeof answer.error.code, answer.id]).toEqual(['number', id]);
});

test('no error over stdio has a null id', async () => {
  const lines = [
    '{',
    '[]',
    '{"jsonrpc":"2.0","id":null,"method":"ping"}',
    JSON.stringify({ ...ping, method: 'no' }),
  ];
  const { stdout } = await trvs(['serve', folder, '--mcp', '--output', scratch()], {
    input: `${lines.join('\n')}\n`,
  });
  expect(stdout).toContain('"id":7');
  expect(stdout).not.toContain('"id":null');
});
