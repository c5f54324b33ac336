import fs from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { check, ECHO, HANDSHAKE, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

const SDK_SERVER = ['--', process.execPath, `${import.meta.dirname}/support/sdk-server.mjs`];
const unknown = ({ reply }) => reply({ error: { code: -32601, message: 'Method not found' } });

function offering(capabilities, script = {}) {
  return scripted({
    initialize: ({ result }) => result({ ...HANDSHAKE, capabilities }),
    'tools/list': capabilities.tools ? ({ result }) => result({ tools: [ECHO] }) : unknown,
    'resources/list': ({ result, message }) => {
      const page = Number(message.params?.cursor ?? 0);
      const resources = [{ uri: `note://${page}`, name: `n${page}`, mimeType: 'text/plain', 'x-own': 1 }];
      result({ resources, nextCursor: page < 2 ? `${page + 1}` : undefined });
    },
    'resources/templates/list': unknown,
    'prompts/list': ({ result }) => result({ prompts: [{ name: 'greet' }] }),
    ...script,
  });
}

test.each([
  [{ resources: {}, prompts: {} }, 'tools=0 auth=none resources=3 templates=0 prompts=1'],
  [{ tools: {}, prompts: {} }, 'tools=1 auth=none prompts=1'],
  [{ logging: {} }, 'tools=0 auth=none'],
])('check lists what %j declares, and says what it has', async (capabilities, facts) => {
  const { url } = await offering(capabilities);
  expect(await trvs(['mcp', 'check', url])).toMatchObject({
    code: 0,
    stdout: `mcp GREEN ${url} protocol=2025-11-25 session=no ${facts}\n`,
  });
});

test('a broken list is red for check, and stops no command that does not need it', async () => {
  const { url } = await offering({ tools: {}, prompts: {} }, { 'prompts/list': unknown });
  expect(await check(url)).toMatchObject({
    ok: false,
    gate: 3,
    cause: expect.stringContaining('prompts/list'),
  });
  expect((await trvs(['mcp', 'prompts', url])).code).toBe(1);
  expect((await trvs(['mcp', 'call', url, 'echo'])).code).toBe(0);
});

test('an unknown method on the second page of templates is no missing list', async () => {
  const templates = (x) =>
    x.message.params?.cursor ? unknown(x) : x.result({ resourceTemplates: [], nextCursor: 'a' });
  const { url } = await offering({ resources: {} }, { 'resources/templates/list': templates });
  expect(await check(url)).toMatchObject({ ok: false, gate: 3 });
});

test('a malformed item is named in a long list too', async () => {
  const tools = Array.from({ length: 500 }, (_, n) => ({
    ...ECHO,
    name: `t${n}`,
    description: n === 400 ? 7 : '',
  }));
  const { url } = await scripted({ 'tools/list': ({ result }) => result({ tools }) });
  expect((await check(url)).cause).toMatch(/malformed tool, "t400": description/);
});

test('resources reads every page, and keeps the fields that the server wrote', async () => {
  const { url } = await offering({ resources: {} });
  expect((await trvs(['mcp', 'resources', url, '-n', '2'])).stdout.split('\n').slice(1)).toEqual([
    '  note://0  n0 (text/plain)',
    '  note://1  n1 (text/plain)',
    '… 1 more left out; -n 3 shows all',
    '',
  ]);
  const { json } = await trvs(['mcp', 'resources', url, '--json']);
  expect(json).toMatchObject({ resources: [{ 'x-own': 1 }, {}, { uri: 'note://2' }], templates: [] });
});

test('a server without what was asked for says so', async () => {
  const [toolsOnly, promptsOnly] = [await offering({ tools: {} }), await offering({ prompts: {} })];
  const said = async (...words) => (await trvs(['mcp', ...words])).stdout;
  expect(await said('tools', promptsOnly.url)).toMatch(/^mcp GREEN.* prompts=1\nThe server has no tools.\n$/);
  expect(await said('read', toolsOnly.url, 'note://0')).toMatch(
    /^mcp RED gate4 resource: .*declares no resources/,
  );
  expect(await said('prompt', promptsOnly.url, 'gret')).toMatch(
    /^mcp RED gate4 prompt: unknown prompt.*greet/,
  );
});

test('the lists show parameters and templates', async () => {
  const said = async (command) =>
    (await trvs(['mcp', command, ...SDK_SERVER])).stdout.split('\n').slice(1, -1);
  expect(await said('tools')).toEqual(['  add', '       (a: number, b: number)']);
  expect(await said('prompts')).toEqual(['  greet', '         (who)']);
  expect(await said('resources')).toEqual(['  art://logo  logo (image/png)', '  note://by/{name}  note']);
});

test.each([
  [['read', 'note://by/me'], '# resource: note://by/me\n', 'About me'],
  [['prompt', 'greet', 'who=42'], '# prompt: greet\n# arguments: {"who":"42"}\n', 'user: Greet 42'],
])('%j has a receipt that replays with no --allow-writes', async (words, subject, text) => {
  const file = `${scratch()}/receipt.json`;
  const { stdout } = await trvs(['mcp', ...words, '--dclass', 'D0', '--save', file, ...SDK_SERVER]);
  expect(stdout).toContain(subject);
  expect(stdout.split('\n').at(-2)).toBe(text);
  expect(await trvs(['mcp', 'replay', file, ...SDK_SERVER])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(`D0 REPRODUCED ${words[1]} at`),
  });
});

test('a resource that has changed differs', async () => {
  const server = await offering(
    { resources: {} },
    {
      'resources/read': ({ result }) =>
        result({ contents: [{ uri: 'note://0', text: `${server.count('resources/read')}` }] }),
    },
  );
  const file = `${scratch()}/receipt.json`;
  await trvs(['mcp', 'read', server.url, 'note://0', '--dclass', 'D0', '--save', file]);
  expect(await trvs(['mcp', 'replay', file])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('D0 DIFFERS'),
  });
});

test('--output writes each part whole, under names that the server has no say in', async () => {
  const bytes = Buffer.from([0, 255, 10, 13, 27]);
  const contents = [
    { uri: 'file:///../../escape', blob: bytes.toString('base64') },
    { uri: 'note://b', text: '# é\r\n' },
  ];
  const { url } = await offering(
    { tools: {}, resources: {} },
    {
      'resources/read': ({ result }) => result({ contents }),
      'tools/call': ({ result }) =>
        result({
          content: [
            { type: 'text', text: 'Here:' },
            { type: 'image', mimeType: 'image/png', data: contents[0].blob },
          ],
        }),
    },
  );
  const folder = scratch();
  const read = await trvs(['mcp', 'read', url, 'note://dir', '--output', `${folder}/a.bin`]);
  await trvs(['mcp', 'call', url, 'echo', '--output', `${folder}/b.png`]);

  expect(read.stdout).toContain('[file:///../../escape, 5 bytes]\n[note://b]\n\\# é');
  const names = fs.readdirSync(folder).sort();
  expect(names).toEqual([expect.stringMatching(/^a\.2-[\da-f]{8}\.bin$/), 'a.bin', 'b.png']);
  expect(names.map((name) => fs.readFileSync(`${folder}/${name}`))).toEqual([
    Buffer.from('# é\r\n'),
    bytes,
    bytes,
  ]);
});

test.each([
  ['an error', { 'tools/call': ({ say }) => say('disk full', { isError: true }) }, ['call', 'echo'], 1],
  ['no contents', { 'resources/read': ({ result }) => result({ contents: [] }) }, ['read', 'note://0'], 0],
])('%s leaves the file of --output as it was', async (_, script, [command, name], code) => {
  const [{ url }, file] = [await offering({ tools: {}, resources: {} }, script), `${scratch()}/kept`];
  fs.writeFileSync(file, 'mine');
  expect((await trvs(['mcp', command, url, name, '--output', file])).code).toBe(code);
  expect(fs.readFileSync(file, 'utf8')).toBe('mine');
});

test('a secret is masked in what is printed, and not in the file of --output', async () => {
  const [{ url }, file] = [await scripted(), `${scratch()}/file`];
  const words = ['mcp', 'call', url, 'echo', 'text=key: the-secret', '--output', file];
  expect((await trvs(words, { env: { MCP_BEARER_TOKEN: 'the-secret' } })).stdout).not.toContain('the-secret');
  expect(fs.readFileSync(file, 'utf8')).toBe('key: the-secret');
});
