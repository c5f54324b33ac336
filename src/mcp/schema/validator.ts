// JSON Schema, draft-04 to 2020-12. A schema can make this run for ever, so only the worker imports it.
import { RetrievalError, removeUriSchemePlugin, value as valueAt } from '@hyperjump/browser';
import '@hyperjump/json-schema/draft-04';
import '@hyperjump/json-schema/draft-06';
import '@hyperjump/json-schema/draft-07';
import '@hyperjump/json-schema/draft-2019-09';
import {
  InvalidSchemaError,
  type OutputUnit,
  registerSchema,
  type SchemaObject,
  setMetaSchemaOutputFormat,
  setShouldValidateFormat,
  unregisterSchema,
  validate,
} from '@hyperjump/json-schema/draft-2020-12';
import { getSchema } from '@hyperjump/json-schema/experimental';
import '@hyperjump/json-schema/formats';
import { messageOf } from '../../core/errors.js';
import { dialectOf, tidy } from './dialects.js';

/** A schema to compile and, if given, a value to hold to it. Both are JSON texts. */
export interface SchemaJob {
  schema: string;
  value?: string;
}

export interface SchemaProblem {
  /** Which of the two is at fault. */
  of: 'schema' | 'value';
  cause: string;
}

const BASE = 'https://schema.invalid/';

// With no way to retrieve a document, a $ref reaches only the schema itself and the meta-schemas.
for (const scheme of ['http', 'https', 'file']) removeUriSchemePlugin(scheme);
setMetaSchemaOutputFormat('BASIC');
setShouldValidateFormat(true);

/** The error at the deepest place, which says more than those of the unions around it. */
function deepest(errors: OutputUnit[] = []): OutputUnit {
  const depth = ({ instanceLocation }: OutputUnit): number => instanceLocation.split('/').length;
  return errors.reduce((best, error) => (depth(error) > depth(best) ? error : best));
}

function pointerIn(location: string): string {
  return decodeURI(location.slice(location.indexOf('#')));
}

function describeCompileError(error: unknown, dialect: string): string {
  if (error instanceof InvalidSchemaError)
    return `${pointerIn(deepest(error.output.errors).instanceLocation)} is not valid in ${dialect}`;
  if (error instanceof RangeError) return 'its references lead round in a circle';
  const message = messageOf(error).replaceAll(BASE, '');
  return error instanceof RetrievalError
    ? `a $ref leads outside it, and nothing is fetched: ${message}`
    : message;
}

async function describeMismatch(errors?: OutputUnit[]): Promise<string> {
  const { instanceLocation, absoluteKeywordLocation } = deepest(errors);
  const rule = await getSchema(absoluteKeywordLocation).then(valueAt, () => undefined);
  const wanted = rule === undefined ? '' : `: ${JSON.stringify(rule)}`;
  return `${pointerIn(instanceLocation)} breaks ${pointerIn(absoluteKeywordLocation)}${wanted}`;
}

export async function findProblem(job: SchemaJob): Promise<SchemaProblem | undefined> {
  const schema = JSON.parse(job.schema);
  let dialect = '';
  try {
    dialect = dialectOf(schema.$schema);
    registerSchema(tidy(schema, dialect) as SchemaObject, BASE, dialect);
    const validator = await validate(BASE);
    if (job.value === undefined) return undefined;
    const value = JSON.parse(job.value);
    if (validator(value).valid) return undefined;
    const output = validator(value, 'BASIC');
    return { of: 'value', cause: await describeMismatch(output.valid ? [] : output.errors) };
  } catch (error) {
    return { of: 'schema', cause: describeCompileError(error, dialect) };
  } finally {
    unregisterSchema(BASE);
  }
}
