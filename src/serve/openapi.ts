import * as z from 'zod';
import { trvsVersion } from '../core/locations.js';
import type { ToolDescription } from '../kernel/substrate.js';
import type { Route, Wire } from './route.js';

const PATH_PARAMETER = /:(\w+)/g;
const TEXT = { type: 'string' };

/** A field that is marked `toolArguments` is checked by the kernel, against the schema of the tool named. */
function requestBodyOf(body: z.ZodType, tools: ToolDescription[]): object {
  const override = ({ jsonSchema }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void => {
    if (!jsonSchema.toolArguments) return;
    delete jsonSchema.toolArguments;
    jsonSchema.anyOf = tools.map(({ name }) => ({ $ref: `#/components/schemas/${name}` }));
  };
  const { $schema: _, ...schema } = z.toJSONSchema(body, { io: 'input', override });
  return { required: true, content: { 'application/json': { schema } } };
}

function operationOf(wire: Wire, route: Route, path: string, tools: ToolDescription[]): object {
  const { summary, body, headers = {}, status = 200, mediaType = 'application/json', isPublic } = route;
  return {
    tags: [wire.name],
    summary,
    parameters: [
      ...[...path.matchAll(PATH_PARAMETER)].map(([, name]) => ({ name, in: 'path', required: true })),
      ...Object.entries(headers).map(([name, required]) => ({ name, in: 'header', required })),
    ].map((parameter) => ({ ...parameter, schema: TEXT })),
    requestBody: body && requestBodyOf(body, tools),
    responses: {
      [status]: { description: summary, content: { [mediaType]: {} } },
      default: { description: 'An error', content: { 'application/json': {} } },
    },
    security: isPublic ? [] : undefined,
  };
}

/** Describes the routes with the very schemas that check their requests. */
export function openApiDocument(wires: Wire[], tools: ToolDescription[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const wire of wires) {
    for (const route of wire.routes) {
      for (const path of route.paths) {
        const template = path.replace(PATH_PARAMETER, '{$1}');
        const operation = operationOf(wire, route, path, tools);
        paths[template] = { ...paths[template], [route.method.toLowerCase()]: operation };
      }
    }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'trvs', version: trvsVersion() },
    paths,
    components: {
      schemas: Object.fromEntries(tools.map(({ name, input_schema }) => [name, input_schema])),
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer' },
        apiKey: { type: 'apiKey', in: 'header', name: 'X-API-Key' },
      },
    },
    security: [{ bearer: [] }, { apiKey: [] }, {}],
  };
}
