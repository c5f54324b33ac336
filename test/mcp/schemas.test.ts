import { afterAll, beforeEach, expect, test } from 'vitest';
import { SchemaChecker } from '../../src/mcp/schema/checker.js';
import { trvs } from '../support/cli.js';
import { ECHO, listen, ownHome, scripted } from './support/server.js';

const checker = new SchemaChecker();
afterAll(() => checker.close());
beforeEach(() => void ownHome());

const draft = (name) => ({ $schema: `http://json-schema.org/draft-${name}/schema#` });
const D2019 = { $schema: 'https://json-schema.org/draft/2019-09/schema' };
const TEXT = { type: 'string' };

// biome-ignore format: one schema a line
test.each([
  ['draft-04', { ...draft('04'), minimum: 1, exclusiveMinimum: true, required: [] }, 2, 1],
  ['draft-06, which has no if', { ...draft('06'), exclusiveMinimum: 1, if: true, else: false, not: { const: 3 } }, 2, 3],
  ['a draft-07 tuple', { ...draft('07'), items: [TEXT], additionalItems: false }, ['a'], ['a', 1]],
  ['draft-07 named with https', { $schema: 'https://json-schema.org/draft-07/schema', items: [TEXT] }, ['a'], [1]],
  ['draft-07 with its target beside the $ref', { ...draft('07'), $ref: '#/definitions/A', definitions: { A: TEXT } }, 'a', 1],
  ['$recursiveRef', { ...D2019, $recursiveAnchor: true, type: 'array', items: { $recursiveRef: '#' } }, [[]], [[1]]],
  ['$dynamicRef', { items: { $dynamicRef: '#n' }, $defs: { a: { $dynamicAnchor: 'n', ...TEXT } } }, ['a'], [1]],
  ['unevaluatedProperties', { allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { _id: 1 }],
  ['a name that objects inherit', { required: ['constructor'] }, { constructor: 1 }, {}],
  ['an unescaped $ref', { $ref: '#/$defs/Page<é %>', $defs: { 'Page<é %>': TEXT } }, 'a', 1],
  ['an $id that is a file', { $id: 'file:///a.json', items: { $ref: 'file:///a.json#/$defs/b' }, $defs: { b: TEXT } }, ['a'], [1]],
  ['slips in annotations', { description: null, examples: { $schema: 'x', $id: 'y' }, properties: { title: TEXT } }, { title: 'a' }, { title: 1 }],
  ['a known format beside an unknown one', { allOf: [{ format: 'date-time' }, { format: 'uint32' }] }, '2030-01-31T12:00:00Z', 'soon'],
  ['a $ref to the meta-schema', { $ref: 'https://json-schema.org/draft/2020-12/schema' }, TEXT, { type: 7 }],
])('%s tells a value that keeps to it from one that does not', async (_, schema, keeps, breaks) => {
  expect(await checker.validate(schema, keeps)).toBeUndefined();
  expect(await checker.validate(schema, breaks)).toMatchObject({ of: 'value' });
});

test('a mismatch names the place and the rule', async () => {
  const schema = { properties: { rows: { items: { properties: { n: { type: 'integer' } } } } } };
  expect((await checker.validate(schema, { rows: [{ n: 1 }, { n: 'x' }] })).cause).toBe(
    '#/rows/1/n breaks #/properties/rows/items/properties/n/type: "integer"',
  );
});

test.each([
  [{ properties: { a: { $ref: '#/$defs/Gone' } }, $defs: {} }, /Gone/],
  [{ ...draft('07'), properties: { a: { $ref: '#/definitions/Gone' } } }, /Gone/],
  [{ $dynamicRef: '#gone' }, /gone/],
  [{ pattern: '(' }, /#\/pattern is not valid/],
  [{ properties: { a: { type: 'strng' } } }, /#\/properties\/a\/type is not valid/],
  [{ items: [TEXT] }, /#\/items is not valid in .*2020-12/],
  [{ ...draft('07'), allOf: [{ $ref: '#/allOf/1' }, { $ref: '#/allOf/0' }] }, /circle/],
  [draft('03'), /dialect .*draft-03.* is not supported/],
])('%j cannot be compiled', async (schema, cause) => {
  expect(await checker.compile(schema)).toEqual({ of: 'schema', cause: expect.stringMatching(cause) });
});

test('no $ref or $schema makes it fetch or read anything', async () => {
  const asked = [];
  const origin = await listen((request, response) => asked.push(request.url) && response.end('{}'));
  const file = new URL('../../package.json', import.meta.url).href;
  for (const schema of [
    { $ref: `${origin}/a` },
    { $id: `${origin}/`, $ref: 'b' },
    { $schema: origin },
    { $ref: file },
  ])
    expect(await checker.compile(schema)).toMatchObject({ of: 'schema' });
  expect(asked).toEqual([]);
});

const doubling = Object.fromEntries(
  Array.from({ length: 60 }, (_, n) => [
    n,
    { allOf: [{ $ref: `#/$defs/${n + 1}` }, { $ref: `#/$defs/${n + 1}` }] },
  ]),
);

test.concurrent.each([
  ['a pattern that backtracks', { pattern: '^(a+)+$' }],
  ['references that double', { $ref: '#/$defs/0', $defs: { ...doubling, 60: true } }],
])('%s is stopped, and the next schema still runs', async (_, schema) => {
  const own = new SchemaChecker();
  expect(await own.validate(schema, `${'a'.repeat(64)}!`)).toMatchObject({ of: 'runaway' });
  expect(await own.validate(TEXT, 'a')).toBeUndefined();
  own.close();
});

const DANGLING = { type: 'object', properties: { a: { $ref: '#/$defs/Gone' } } };
const listing = (...tools) => scripted({ 'tools/list': ({ result }) => result({ tools: [ECHO, ...tools] }) });

test('check is red for each outputSchema that cannot be compiled, and the other tools can be called', async () => {
  const server = await listing(...['one', 'two'].map((name) => ({ ...ECHO, name, outputSchema: DANGLING })));
  expect(await trvs(['mcp', 'check', server.url])).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^mcp RED gate3 tool: the outputSchema of "one" cannot .*Gone.*"two"\n$/),
  });
  expect((await trvs(['mcp', 'call', server.url, 'one'])).code).toBe(1);
  expect(server.count('tools/call')).toBe(0);
  expect((await trvs(['mcp', 'call', server.url, 'echo'])).code).toBe(0);
});

test('check names an inputSchema that cannot be compiled, and stays green', async () => {
  const { url } = await listing({ name: 'loose', inputSchema: DANGLING });
  const { json, stderr } = await trvs(['mcp', 'check', url, '--json']);
  expect(json).toMatchObject({ ok: true, broken_schemas: [{ tool: 'loose', schema: 'inputSchema' }] });
  expect(stderr).toContain('warning: the inputSchema of "loose" cannot be compiled');
});

test('a result that breaks a format leaves stdout as one document', async () => {
  const outputSchema = { type: 'object', properties: { host: { format: 'hostname' } } };
  const { url } = await scripted({
    'tools/list': ({ result }) => result({ tools: [{ ...ECHO, outputSchema }] }),
    'tools/call': ({ say }) => say('', { structuredContent: { host: 'xn--07jt112bpxg' } }),
  });
  expect((await trvs(['mcp', 'call', url, 'echo', '--json'])).json).toMatchObject({
    ok: false,
    layer: 'tool',
  });
});
