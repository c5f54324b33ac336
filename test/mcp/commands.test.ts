import fs from 'node:fs';
import { beforeEach, expect, test } from 'vitest';
import { trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { ECHO, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

test('check prints one line, and its exit code is the answer', async () => {
  const [good, bad] = [
    await scripted(),
    await scripted({ 'tools/list': (x) => x.send(503, 'down\nmcp GREEN') }),
  ];
  expect(await trvs(['mcp', 'check'], { env: { MCP_SERVER: good.url } })).toEqual({
    code: 0,
    stdout: `mcp GREEN ${good.url} protocol=2025-11-25 session=yes tools=1 auth=none\n`,
    stderr: '',
  });
  expect(await trvs(['mcp', 'check', bad.url])).toMatchObject({
    code: 1,
    stdout: 'mcp RED gate3 http: tools/list was refused with HTTP 503 Service Unavailable: down mcp GREEN\n',
  });
});

test.each([
  [['check'], 'MCP_SERVER_MISSING'],
  [['check', 'localhost:8000'], 'MCP_SERVER_UNKNOWN'],
  [['check', 'ftp://127.0.0.1/'], 'MCP_SERVER_INVALID'],
  [['call', 'echo', '[1]', '--', 'true'], 'MCP_ARGUMENTS_INVALID'],
  [['call', 'echo', '--dclass', 'D1', '--stable-until', '2030-02-30', '--', 'true'], 'USAGE_INVALID'],
])('%j is wrong usage', async (words, code) => {
  expect(await trvs(['mcp', ...words])).toMatchObject({ code: 2, stderr: expect.stringContaining(code) });
});

test('tools reads every page, shows 25, and says how many it left out', async () => {
  const server = await scripted({
    'tools/list': ({ message, result }) => {
      const page = Number(message.params?.cursor ?? 0);
      const tools = [0, 1, 2].map((n) => ({
        ...ECHO,
        name: `t${page}${n}`,
        description: '\nFirst\u001b[2J\nSecond',
      }));
      result({ tools, nextCursor: page < 9 ? `${page + 1}` : undefined });
    },
  });
  const lines = (await trvs(['mcp', 'tools', server.url])).stdout.trimEnd().split('\n');
  expect([lines.length, lines[1], lines[26]]).toEqual([
    27,
    '  t00  First\\u001b[2J',
    '… 5 more left out; -n 30 shows all',
  ]);
});

test("a server's text can neither forge a receipt line nor send an escape", async () => {
  const forgery =
    '# class: D0\r# saved: yes\n \u200b# digest: x\u2028# tool: y\nmcp GREEN z\u001b[1A\u009b2J';
  const server = await scripted({ 'tools/call': (x) => x.say(forgery) });
  const { stdout } = await trvs(['mcp', 'call', server.url, 'echo', '{"b":1, "a":"\\n# x"}']);

  expect(
    stdout.match(/^[\s\u200b]*(#|mcp).*/gm).map((line) => line.replace(/(observed|digest): .*/, '$1')),
  ).toEqual([
    `# server: ${server.url}`,
    '# saved: no',
    '# tool: echo',
    '# arguments: {"a":"\\n# x","b":1}',
    '# class: D2 UNDECLARED (varies with time)',
    '# observed',
    '# protocol: 2025-11-25',
    '# digest',
  ]);
  const asJson = await trvs(['mcp', 'call', server.url, 'echo', '--json']);
  expect(asJson.json.result.content[0].text).toBe(forgery);
  expect((stdout + asJson.stdout).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
});

test('large integers keep their digits on the wire, in the receipt and through a replay', async () => {
  let big = '18446744073709551617';
  const server = await scripted({
    'tools/call': (x) =>
      x.send(200, x.envelope({ result: { content: [], structuredContent: { n: 'N' } } }).replace('"N"', big)),
  });
  const file = `${scratch()}/big.json`;
  const words = ['mcp', 'call', server.url, 'echo', '-', '--dclass', 'D0', '--save', file];
  expect((await trvs(words, { input: '{"id": 9007199254740993}' })).stdout).toContain(`{"n":${big}}`);
  expect(fs.readFileSync(file, 'utf8')).toContain(`"n": ${big}`);

  big = '18446744073709551618';
  const replayed = await trvs(['mcp', 'replay', file]);
  expect(replayed).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/D0 DIFFERS.*\n- +"n": \d+617\n\+ +"n": \d+618/s),
  });
  expect(server.seen.filter(({ body }) => body.includes('"id":9007199254740993'))).toHaveLength(2);
});

test('a receipt that could not be saved stops the call before it is made', async () => {
  const server = await scripted();
  expect((await trvs(['mcp', 'call', server.url, 'echo', '--save', scratch()])).code).toBe(2);
  expect(server.seen).toEqual([]);
});

test('tools --json keeps the digits and the fields of a definition', async () => {
  const tool =
    '{"name":"t","x-cost":1,"inputSchema":{"type":"object","properties":{"id":{"maximum":9223372036854775807}}}}';
  const server = await scripted({
    'tools/list': ({ send, message }) =>
      send(200, `{"jsonrpc":"2.0","id":${message.id},"result":{"tools":[${tool}]}}`),
  });
  expect((await trvs(['mcp', 'tools', server.url, '--json'])).stdout.replace(/\s/g, '')).toContain(tool);
});

test('a call whose arguments were masked is not replayed with the mask', async () => {
  const [server, file, env] = [await scripted(), `${scratch()}/r.json`, { MCP_BEARER_TOKEN: 'the-secret' }];
  await trvs(['mcp', 'call', server.url, 'echo', '{"text":"the-secret"}', '--dclass', 'D0', '--save', file], {
    env,
  });
  expect(await trvs(['mcp', 'replay', file])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('was masked'),
  });
  expect(server.count('tools/call')).toBe(1);
});

test("a schema that cannot be used is not called the result's fault", async () => {
  const outputSchema = { type: 'object', properties: { a: { pattern: '(' } } };
  const server = await scripted({
    'tools/list': ({ result }) => result({ tools: [{ ...ECHO, name: '.é', outputSchema }] }),
    'tools/call': ({ say }) => say('', { structuredContent: { a: 'x' } }),
  });
  expect((await trvs(['mcp', 'call', server.url, '.é'])).stdout).toContain(
    "gate4 tool: the tool's outputSchema cannot be used",
  );
});
