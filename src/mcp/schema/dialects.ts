import { isObject, type JsonObject } from '../exact-json.js';

const DEFAULT_DIALECT = 'https://json-schema.org/draft/2020-12/schema';
const DIALECT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(?:2019-09|2020-12)\/|)schema#?$/;

// These decide nothing about a value, so a slip in one must not cost a tool its schema.
// $vocabulary means something only in a meta-schema.
const IGNORED =
  /^(title|description|default|examples?|deprecated|readOnly|writeOnly|\$comment|\$vocabulary)$/;
const SCHEMAS_BY_NAME = /^(properties|patternProperties|\$defs|definitions|dependentSchemas|dependencies)$/;
const SUBSCHEMAS =
  /^((all|any|one)Of|not|if|then|else|items|prefixItems|contains|propertyNames|(additional|unevaluated)(Items|Properties))$/;
const ADDRESSES = /^(id|\$id|\$ref|\$dynamicRef)$/;

/** The dialect that a `$schema` names, as its own meta-schema spells it. */
export function dialectOf(declared: unknown): string {
  if (declared === undefined) return DEFAULT_DIALECT;
  const [, draft] = DIALECT.exec(String(declared)) ?? [];
  if (draft === undefined) {
    throw new Error(`its dialect ${JSON.stringify(declared)} is not supported, only draft-04 to 2020-12`);
  }
  if (draft === '') return DEFAULT_DIALECT;
  return `${isOldDraft(draft) ? 'http' : 'https'}://json-schema.org/${draft}schema`;
}

function isOldDraft(dialect: string): boolean {
  return dialect.includes('draft-0');
}

/** Generators leave names such as `Page<User>` unescaped. The validator refuses `file:`, though it is only a name. */
function tidyAddress(address: string): string {
  return address
    .replace(/^file:/, 'x-file:')
    .replace(/#.*/s, (fragment) => encodeURI(fragment.toWellFormed()).replace(/%25(?=[\da-f]{2})/gi, '%'));
}

function tidyKeyword(keyword: string, value: unknown, dialect: string): unknown {
  if (IGNORED.test(keyword)) return undefined;
  if (keyword === '$schema') return dialect;
  if (ADDRESSES.test(keyword) && typeof value === 'string') return tidyAddress(value);
  if (keyword === 'required' && Array.isArray(value))
    return value.length > 0 ? [...new Set(value)] : undefined;
  if (SUBSCHEMAS.test(keyword)) return tidy(value, dialect);
  if (!SCHEMAS_BY_NAME.test(keyword) || !isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, tidy(schema, dialect)]));
}

/** The old drafts ignore all that stands beside a `$ref`, yet generators put its target there. */
function withReachableDefinitions(schema: JsonObject): JsonObject {
  const { $schema, id, $id, $ref, definitions, $defs } = schema;
  if (typeof $ref !== 'string') return schema;
  if (!definitions && !$defs) return { $ref };
  return withoutUndefined(Object.entries({ $schema, id, $id, definitions, $defs, allOf: [{ $ref }] }));
}

function withoutUndefined(entries: [string, unknown][]): JsonObject {
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** A schema that accepts the same values, without the harmless slips that real generators make. */
export function tidy(schema: unknown, outerDialect: string): unknown {
  if (Array.isArray(schema)) return schema.map((member) => tidy(member, outerDialect));
  if (!isObject(schema)) return schema;
  const dialect = schema.$schema === undefined ? outerDialect : dialectOf(schema.$schema);
  const tidied = withoutUndefined(
    Object.entries(schema).map(([keyword, value]) => [keyword, tidyKeyword(keyword, value, dialect)]),
  );
  return isOldDraft(dialect) ? withReachableDefinitions(tidied) : tidied;
}
