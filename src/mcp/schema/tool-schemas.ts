import type { Tool } from '@modelcontextprotocol/client';
import type { JsonObject } from '../exact-json.js';
import { excerpt, Fault, shown } from '../fault.js';
import { SchemaChecker } from './checker.js';

const MOST_NAMED = 5;

/** A schema of a tool that cannot be compiled. */
export interface BrokenSchema {
  tool: string;
  schema: 'inputSchema' | 'outputSchema';
  cause: string;
}

export function describeBroken({ tool, schema, cause }: BrokenSchema): string {
  return `the ${schema} of ${shown(tool)} cannot be compiled: ${cause}`;
}

/**
 * Compiles every tool's schemas. Clients compile an outputSchema before they call, so a broken one is a fault.
 * They only pass an inputSchema on, so the broken ones are returned.
 */
export async function compileAll(tools: Tool[], checker: SchemaChecker): Promise<BrokenSchema[]> {
  const broken: BrokenSchema[] = [];
  for (const tool of tools) {
    for (const schema of ['outputSchema', 'inputSchema'] as const) {
      const problem = tool[schema] && (await checker.compile(tool[schema]));
      if (!problem) continue;
      const found = { tool: excerpt(tool.name), schema, cause: excerpt(problem.cause, 300) };
      // The next one might take as long.
      if (problem.of === 'runaway') throw new Fault('tool', describeBroken(found));
      broken.push(found);
    }
  }
  const [first, ...others] = broken.filter(({ schema }) => schema === 'outputSchema');
  if (!first) return broken;
  const names = others.slice(0, MOST_NAMED).map(({ tool }) => shown(tool));
  if (others.length > MOST_NAMED) names.push(`${others.length - MOST_NAMED} more`);
  throw new Fault(
    'tool',
    `${describeBroken(first)}${others.length > 0 ? `; nor that of ${names.join(', ')}` : ''}`,
  );
}

function unusable(cause: string): Fault {
  return new Fault(
    'tool',
    `the tool's outputSchema cannot be used to check its result: ${excerpt(cause, 400)}`,
  );
}

async function assertKeepsTo(
  schema: object,
  structuredContent: unknown,
  checker: SchemaChecker,
): Promise<void> {
  if (structuredContent === undefined)
    throw new Fault('tool', 'the tool has an outputSchema, but did not return structured content');
  const problem = await checker.validate(schema, structuredContent);
  if (!problem) return;
  if (problem.of !== 'value') throw unusable(problem.cause);
  const cause = excerpt(problem.cause, 400);
  throw new Fault('tool', `the tool does not keep to its outputSchema for structuredContent: ${cause}`);
}

/** Makes a call, if its result can be checked, and checks it. */
export async function heldToOutputSchema(
  { outputSchema }: Tool,
  call: () => Promise<JsonObject>,
): Promise<JsonObject> {
  if (!outputSchema) return call();
  const checker = new SchemaChecker();
  try {
    const problem = await checker.compile(outputSchema);
    if (problem) throw unusable(`${problem.cause}; nothing was called`);
    const result = await call();
    // To hold an error to the schema would hide its message.
    if (result.isError !== true) await assertKeepsTo(outputSchema, result.structuredContent, checker);
    return result;
  } finally {
    checker.close();
  }
}
