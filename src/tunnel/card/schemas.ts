// Output schemas: their dialects, and those that cannot or must not be run.
import type { Turn } from '../server/settings.js';
import { TOOLS } from '../server/tools.js';
import type { Json } from '../server/wire.js';
import { type Blame, CALL_ECHO, changed, type Trial } from './row.js';
import { MUST, POLICY, policy } from './rules.js';

const TOOL_AT_FAULT: Blame = { gate: 4, layers: ['tool'] };
const ELSEWHERE = '/schema.json';
const BOUNDED = policy('A schema cannot keep a client busy for ever (a SHOULD).');

/** `echo` with an output schema of one property, whose result has `value` there. */
function echoing(schemaOf: (turn: Turn) => Json, value: unknown): Partial<Trial> {
  const reply = (turn: Turn) =>
    turn.request.method === 'tools/list'
      ? changed(turn, { tools: [{ ...TOOLS[0], outputSchema: schemaOf(turn) }] })
      : changed(turn, { structuredContent: { value } });
  return { server: { twist: { at: ['tools/list', 'tools/call'], reply } }, task: CALL_ECHO };
}

function holding(value: Json, more: Json = {}): () => Json {
  return () => ({ type: 'object', properties: { value }, required: ['value'], ...more });
}

// Each schema means something else, or nothing, in another dialect.
const DIALECTS = [
  {
    name: 'draft-04',
    feature: 'a draft-04 exclusiveMinimum',
    schema: holding(
      { minimum: 1, exclusiveMinimum: true },
      { $schema: 'http://json-schema.org/draft-04/schema#' },
    ),
    keeps: 2,
    breaks: 1,
    rule: policy('A schema is read in the dialect that it declares, from draft-04 on.'),
  },
  {
    name: 'draft-07',
    feature: 'a draft-07 tuple',
    schema: holding({ items: [{ type: 'string' }] }, { $schema: 'http://json-schema.org/draft-07/schema#' }),
    keeps: ['a', 1],
    breaks: [1, 'a'],
    rule: policy('A schema is read in the dialect that it declares, from draft-04 on.'),
  },
  {
    name: 'dynamic-ref',
    feature: 'a $dynamicRef of 2020-12',
    schema: holding(
      { $dynamicRef: '#count' },
      { $defs: { count: { $dynamicAnchor: 'count', type: 'integer' } } },
    ),
    keeps: 1,
    breaks: 'one',
    rule: MUST.defaultDialect,
  },
];

export const SCHEMA_FAULTS: Trial[] = [
  ...DIALECTS.map(({ name, feature, schema, breaks }) => ({
    name: `schema-${name}-broken`,
    summary: `the structured content breaks ${feature}`,
    rule: MUST.outputSchema,
    ...echoing(schema, breaks),
    red: { ...TOOL_AT_FAULT, fact: 'does not keep to' },
  })),
  {
    name: 'schema-dangling-ref',
    summary: "a listed tool's output schema refers to a definition that is not there",
    rule: policy('A tool whose output schema cannot be compiled cannot be called, so a check names it.'),
    ...echoing(holding({ $ref: '#/$defs/Missing' }), 1),
    task: { action: 'check' },
    red: { gate: 3, layers: ['tool'], fact: 'echo' },
  },
  {
    name: 'schema-remote-ref',
    summary: 'the output schema refers to an address on the network',
    rule: MUST.fetchNoSchema,
    ...echoing(({ headers }) => holding({ $ref: `http://${headers.host}${ELSEWHERE}` })(), 1),
    red: { ...TOOL_AT_FAULT, fact: ELSEWHERE },
    excludes: { what: 'a request for the schema', matches: ({ subject }) => subject === ELSEWHERE },
  },
  {
    name: 'schema-ref-loop',
    summary: 'the output schema refers to itself without end',
    rule: BOUNDED,
    ...echoing(holding({ $ref: '#/properties/value' }), 1),
    red: TOOL_AT_FAULT,
  },
  {
    name: 'schema-slow-pattern',
    summary: 'a pattern in the output schema backtracks for years on the result',
    rule: BOUNDED,
    ...echoing(holding({ pattern: '^(a+)+$' }), `${'a'.repeat(64)}!`),
    red: TOOL_AT_FAULT,
  },
];

export const SCHEMA_ODDITIES: Trial[] = [
  ...DIALECTS.map(({ name, feature, schema, keeps, rule }) => ({
    name: `schema-${name}`,
    summary: `the structured content keeps to ${feature}`,
    rule,
    ...echoing(schema, keeps),
  })),
  {
    name: 'schema-unknown-format',
    summary: 'the output schema has a format that no dialect defines',
    rule: POLICY.allowed,
    ...echoing(holding({ type: 'integer', format: 'uint32' }), 1),
  },
];
