import fc from 'fast-check';
import { beforeEach, expect, test } from 'vitest';
import { readCall } from '../../src/mcp/call-input.js';
import { stringifyExact } from '../../src/mcp/exact-json.js';
import { typeArguments } from '../../src/mcp/typed-arguments.js';
import { trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { ECHO, ownHome, scripted } from './support/server.js';

beforeEach(() => void ownHome());

const inputSchema = {
  type: 'object',
  properties: {
    text: { type: 'string', description: 'What to say.\nmcp GREEN forged' },
    count: { type: 'integer', default: 3 },
    ratio: { type: 'number' },
    flag: { type: 'boolean' },
    limit: { anyOf: [{ $ref: '#/$defs/Limit' }, { type: 'null' }] },
    level: { enum: ['1', 2] },
    ids: { type: 'array', items: { type: 'integer' } },
    tags: { type: 'array', items: { type: 'string' } },
    filter: { type: 'object' },
    loose: { $ref: '#/properties/loose' },
  },
  required: ['text'],
  additionalProperties: false,
  $defs: { Limit: { type: 'integer' } },
};

async function typed(words, schema = inputSchema, warn = () => {}) {
  const call = await readCall({ kind: 'tool', name: 'echo' }, words, {});
  return stringifyExact(typeArguments(call.arguments, schema, warn));
}

test.each([
  [['text=007', 'count=7', 'ratio=1', 'flag=false'], '{"text":"007","count":7,"ratio":1,"flag":false}'],
  [['text=true'], '{"text":"true"}'],
  [['text=a=b "c"'], '{"text":"a=b \\"c\\""}'],
  [['text='], '{"text":""}'],
  [
    ['text=12345678901234567890', 'count=12345678901234567890'],
    '{"text":"12345678901234567890","count":12345678901234567890}',
  ],
  [['limit=5', 'level=1'], '{"limit":5,"level":"1"}'],
  [['limit=null', 'level=2'], '{"limit":null,"level":2}'],
  [['ids=1', 'tags=1', 'tags=b'], '{"ids":[1],"tags":["1","b"]}'],
  [['ids=[1, 2]', 'filter={"a": 1}'], '{"ids":[1,2],"filter":{"a":1}}'],
  [['loose=1'], '{"loose":1}'],
  [['loose=one'], '{"loose":"one"}'],
])('%j is %s', async (words, json) => {
  expect(await typed(words)).toBe(json);
});

test.each([
  [['count=1.5'], /"count" takes integer.*"1.5"/],
  [['ratio='], /"ratio" takes number/],
  [['flag=yes'], /"flag" takes boolean/],
  [['ids=1', 'ids=x'], /"ids" takes integer/],
  [['tags=[a,b]'], /takes a JSON array/],
  [['text=a', 'text=b'], /given twice/],
  [['txet=a'], /no parameter "txet". It has: text, count/],
  [['text=a', 'b'], /"b" is not KEY=VALUE/],
])('%j is refused', async (words, message) => {
  await expect(typed(words)).rejects.toMatchObject({
    code: 'MCP_ARGUMENTS_INVALID',
    message: expect.stringMatching(message),
  });
});

test('a key that an open schema does not name is sent, with a warning', async () => {
  const warnings = [];
  const open = { ...inputSchema, additionalProperties: undefined };
  expect(await typed(['__proto__=1'], open, (warning) => warnings.push(warning))).toBe('{"__proto__":1}');
  expect(warnings).toEqual([expect.stringContaining('names no parameter "__proto__"')]);
});

test('any text reaches a string parameter unchanged, and no schema makes the typing crash', async () => {
  const keyword = fc.constantFrom(
    'type',
    'enum',
    'const',
    'anyOf',
    'allOf',
    'items',
    '$ref',
    'required',
    'properties',
  );
  const junk = fc.dictionary(
    keyword,
    fc.oneof(fc.jsonValue(), fc.constantFrom('#', '#/%', '#/properties/a', 'array')),
  );
  const property = fc.asyncProperty(fc.oneof(fc.string(), fc.json()), junk, junk, async (text, a, root) => {
    expect(JSON.parse(await typed([`text=${text}`]))).toEqual({ text });
    await typed([`a=${text}`], { ...root, properties: { a } }).catch(({ code }) =>
      expect(code).toBe('MCP_ARGUMENTS_INVALID'),
    );
  });
  await fc.assert(property, { seed: 20, numRuns: 300 });
});

const typedServer = () =>
  scripted({ 'tools/list': ({ result }) => result({ tools: [{ ...ECHO, inputSchema }] }) });

test('the receipt has the typed arguments, whether the server is named or not', async () => {
  const { url } = await typedServer();
  await trvs(['mcp', 'servers', 'add', 'mine', url]);
  for (const server of [[`${url}?a=b`], ['mine'], []]) {
    const words = ['mcp', 'call', ...server, 'echo', 'text=1', 'count=1', '--json'];
    expect((await trvs(words, { env: { MCP_SERVER: url } })).json.receipt.arguments).toEqual({
      text: '1',
      count: 1,
    });
  }
});

test('tools shows the parameters, and one tool in full', async () => {
  const { url } = await typedServer();
  expect((await trvs(['mcp', 'tools', url])).stdout).toContain(
    '(text: string, count?: integer, ratio?: number, flag?: boolean, limit?: integer|null, level?: "1"|2, ' +
      'ids?: integer[], tags?: string[], filter?: object, loose?: any)',
  );
  expect((await trvs(['mcp', 'tools', url, '--name', 'echo'])).stdout).toContain(
    '    text: string\n        What to say.\n        \\mcp GREEN forged\n    count?: integer = 3\n',
  );
});

test("--header goes to the server that was named, and to no receipt's", async () => {
  const server = await scripted({ 'tools/call': ({ say, request }) => say(request.headers['x-api-key']) });
  const [file, header, env] = [
    `${scratch()}/r.json`,
    ['--header', `X-Api-Key: \${KEY}`],
    { KEY: 'typed-secret' },
  ];

  const called = await trvs(
    ['mcp', 'call', server.url, 'echo', ...header, '--save', file, '--json', '--trace'],
    { env },
  );
  expect(called.json).toMatchObject({ auth: 'header', result: { content: [{ text: '***' }] } });
  expect(server.seen[0].headers['x-api-key']).toBe('typed-secret');
  expect(called.stderr).not.toContain('typed-secret');
  expect((await trvs(['mcp', 'replay', file, ...header], { env })).code).toBe(2);
  expect((await trvs(['mcp', 'replay', file, ...header, '--server', server.url], { env })).code).toBe(0);
});

test('--env reaches a started server, with its secret masked', async () => {
  const command = ['--', 'sh', '-c', 'echo "$MODE $API_KEY" >&2'];
  const { stdout } = await trvs([
    'mcp',
    'check',
    '--env',
    'MODE=a=b',
    '--env',
    'API_KEY=typed-secret',
    ...command,
  ]);
  expect(stdout).toContain('stderr: a=b ***');
  expect((await trvs(['mcp', 'check', '--header', 'A: b', ...command])).code).toBe(2);
});
