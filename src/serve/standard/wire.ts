// The Open Reward Standard, at the root of the port. Where its text and its clients differ, this follows the clients.
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { TrvsError } from '../../core/errors.js';
import { trvsVersion } from '../../core/locations.js';
import type { Adapter } from '../adapter.js';
import { statusOf } from '../faults.js';
import { type Request, type Route, route, type Wire } from '../route.js';
import type { ClientSession } from '../sessions.js';
import { answerCall, callSchema, textBlock } from './call.js';
import { Catalog } from './catalog.js';
import { frame, openStream } from './event-stream.js';
import { toolsOf } from './optional-finding.js';

const MAX_SID_LENGTH = 255;
const NEEDS_SID = { 'X-Session-ID': true };
const STREAM = 'text/event-stream';

const digits = z.string().regex(/^-?\d{1,15}$/);
const integer = z.union([z.int(), digits.transform(Number)]);
const splitSchema = z.strictObject({ split: z.string() });
const taskSpecSchema = z
  .object({ task_id: z.string().optional(), name: z.string().optional() })
  .refine(({ task_id, name }) => task_id ?? name, 'give a task that /tasks lists, or its task_id or name');
const createSchema = z
  .strictObject({
    env_name: z.string().nullish(),
    task_spec: taskSpecSchema.nullish(),
    split: z.string().nullish(),
    index: integer.nullish(),
    secrets: z.unknown().optional().describe('Discarded.'),
    toolset_name: z.unknown().optional().describe('Discarded.'),
  })
  .refine(({ task_spec, split, index }) => {
    const given = [split, index].filter((value) => value !== undefined && value !== null).length;
    return given === (task_spec ? 0 : 2);
  }, 'Give either task_spec, or both split and index');

function sidOf({ headers }: Request): string {
  const sid = headers['x-session-id'];
  if (typeof sid === 'string' && sid !== '' && sid.length <= MAX_SID_LENGTH) return sid;
  throw new TrvsError(
    'ORS_BAD_REQUEST',
    'Send the id that /create_session gave, as the header X-Session-ID.',
  );
}

/** Clients ask for an environment's routes with its name in front, or without. */
function ofEnvironment(catalog: Catalog, routes: Route[]): Route[] {
  return routes.map(({ paths, handle, ...rest }) => ({
    ...rest,
    paths: paths.flatMap((path) => [path, `/:env${path}`]),
    handle(body, request, reply) {
      catalog.checkName(request.params.env);
      return handle(body, request, reply);
    },
  }));
}

function discoveryRoutes({ kernel }: Adapter, catalog: Catalog): Route[] {
  const env_name = catalog.name;
  return [
    route({
      method: 'GET',
      paths: ['/tools'],
      summary: 'The tools',
      handle: () => ({ tools: toolsOf(kernel) }),
    }),
    route({ method: 'GET', paths: ['/splits'], summary: 'The splits', handle: () => catalog.splits() }),
    route({
      method: 'POST',
      paths: ['/tasks'],
      summary: "A split's tasks",
      body: splitSchema,
      handle: ({ split }) => ({ tasks: catalog.tasks(split), env_name }),
    }),
    route({
      method: 'POST',
      paths: ['/num_tasks'],
      summary: "A split's size",
      body: splitSchema,
      handle: ({ split }) => ({ num_tasks: catalog.tasks(split).length }),
    }),
    route({
      method: 'POST',
      paths: ['/task'],
      summary: 'One task of a split',
      body: splitSchema.extend({ index: integer }),
      handle: ({ split, index }) => ({ task: catalog.taskAt(split, index), env_name }),
    }),
    route({
      method: 'POST',
      paths: ['/task_range'],
      summary: 'A slice of a split',
      body: splitSchema.extend({ start: integer.nullish(), stop: integer.nullish() }),
      handle: ({ split, start, stop }) => ({
        tasks: catalog.tasks(split).slice(start ?? 0, stop ?? undefined),
        env_name,
      }),
    }),
  ];
}

function episodeRoutes(adapter: Adapter): Route[] {
  const sessionOf = (request: Request): ClientSession => adapter.session(sidOf(request));
  return [
    route({
      method: 'GET',
      paths: ['/prompt'],
      summary: "The session's prompt",
      headers: NEEDS_SID,
      handle: (_, request) => [textBlock(adapter.prompt(sessionOf(request).taskId))],
    }),
    route({
      method: 'GET',
      paths: ['/task_tools'],
      summary: "The session's tools",
      headers: NEEDS_SID,
      handle: (_, request) => sessionOf(request) && { tools: toolsOf(adapter.kernel) },
    }),
    route({
      method: 'POST',
      paths: ['/call'],
      summary: 'Call a tool, or get the answer to an earlier call',
      body: callSchema,
      headers: NEEDS_SID,
      mediaType: STREAM,
      handle: (body, request, reply) => answerCall(adapter, sessionOf(request), body, reply),
    }),
  ];
}

function create(adapter: Adapter, catalog: Catalog, sid: string, body: z.infer<typeof createSchema>): void {
  catalog.checkName(body.env_name);
  const spec = body.task_spec ?? catalog.taskAt(body.split as string, body.index as number);
  const { task_id } = adapter.kernel.entry(spec.task_id ?? (spec.name as string));
  // A client that lost the reply asks again.
  const session = adapter.find(sid) ?? adapter.open(task_id, sid);
  if (session.taskId !== task_id)
    throw new TrvsError('ORS_BAD_REQUEST', 'This session has another task already. Start a new session.');
}

function sessionRoutes(adapter: Adapter, catalog: Catalog): Route[] {
  return [
    route({
      method: 'POST',
      paths: ['/create_session'],
      summary: 'A new session id; nothing is kept for it until /create',
      mediaType: STREAM,
      handle: (_, __, reply) => void openStream(reply).end(frame('task_id', randomUUID()) + frame('end', '')),
    }),
    route({
      method: 'POST',
      paths: ['/create'],
      summary: 'Give a session its task',
      body: createSchema,
      headers: NEEDS_SID,
      handle(body, request) {
        create(adapter, catalog, sidOf(request), body);
        return { sid: sidOf(request) };
      },
    }),
    route({
      method: 'POST',
      paths: ['/ping'],
      summary: 'Keep a session alive',
      headers: NEEDS_SID,
      handle: (_, request) => adapter.session(sidOf(request)) && { status: 'ok' },
    }),
    route({
      method: 'POST',
      paths: ['/delete', '/delete_session'],
      summary: 'End a session',
      headers: NEEDS_SID,
      handle(_, request) {
        const session = adapter.find(sidOf(request));
        if (session) adapter.close(session);
        return { sid: sidOf(request) };
      },
    }),
  ];
}

function refuse(error: TrvsError): { status: number; body: unknown } {
  const msg = `${error.code}: ${error.message}`;
  const path = error.detail.body_path as string[] | undefined;
  if (!path) return { status: statusOf(error), body: { detail: msg } };
  return {
    status: 422,
    body: { detail: [{ type: 'value_error', loc: ['body', ...path], msg, input: null }] },
  };
}

export function standardWire(adapter: Adapter): Wire {
  const catalog = new Catalog(adapter.kernel);
  const routes = [
    route({
      method: 'GET',
      paths: ['/list_environments'],
      summary: "The environment's name",
      handle: () => [catalog.name],
    }),
    route({
      method: 'GET',
      paths: ['/version'],
      summary: 'The release of trvs',
      handle: () => ({ version: trvsVersion(), build_sha: null }),
    }),
    ...sessionRoutes(adapter, catalog),
    ...ofEnvironment(catalog, [...discoveryRoutes(adapter, catalog), ...episodeRoutes(adapter)]),
  ];
  return { name: 'Open Reward Standard', routes, refuse };
}
