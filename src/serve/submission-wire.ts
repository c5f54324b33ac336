// trvs's own wire: plain JSON under /ors/v1.
import { Readable } from 'node:stream';
import * as z from 'zod';
import { TrvsError } from '../core/errors.js';
import type { Action } from '../kernel/substrate.js';
import { archiveOf, archiveSize } from '../tree/archive.js';
import { loadTrees, verifiedLayers } from '../tree/layer.js';
import type { Adapter } from './adapter.js';
import { profileOf } from './profile.js';
import { type Request, type Route, route, type Wire } from './route.js';
import type { ClientSession } from './sessions.js';
import type { ToolOutput } from './tool-output.js';

const PREFIX = '/ors/v1';
const MAX_KEY_LENGTH = 255;

const startSchema = z.strictObject({ task_id: z.string().describe("A task's id, or its name.") });
// The kernel judges the arguments, and names their faults.
const callSchema = z.strictObject({
  tool: z.string(),
  arguments: z.unknown().optional().meta({ toolArguments: true }),
});

const bothPaths = (path: string): string[] => [PREFIX + path, path];

function taskRoutes(adapter: Adapter): Route[] {
  const { kernel } = adapter;
  const taskOf = ({ params }: Request): string => params.task_id as string;
  return [
    route({
      method: 'GET',
      paths: bothPaths('/describe'),
      summary: 'The profile, the operations and the tools',
      handle: () => profileOf(kernel),
    }),
    route({
      method: 'GET',
      paths: [`${PREFIX}/tasks`],
      summary: 'The ids of the served tasks, sorted',
      handle: () => ({ tasks: kernel.listTasks() }),
    }),
    route({
      method: 'GET',
      paths: [`${PREFIX}/tasks/:task_id`],
      summary: "A task's prompt, and the schema of its submission",
      handle(_, request) {
        const { task_id, name } = kernel.entry(taskOf(request));
        return {
          task_id,
          name,
          env_id: kernel.envId,
          required_signals: kernel.requiredSignals(task_id),
          prompt: adapter.prompt(task_id),
          // A substrate lists the tool that ends an episode last.
          submission_schema: kernel.tools().at(-1)?.input_schema,
        };
      },
    }),
    route({
      method: 'POST',
      paths: [`${PREFIX}/tasks/:task_id/diff_prompt`],
      summary: 'A prompt that asks for a fenced diff, for a model with no tools',
      body: z.strictObject({
        source_budget: z.int().min(0).nullish().describe('Characters of source to quote.'),
      }),
      handle: ({ source_budget }, request) => ({
        prompt: kernel.diffPrompt(taskOf(request), source_budget ?? undefined),
      }),
    }),
    route({
      method: 'GET',
      paths: [`${PREFIX}/tasks/:task_id/subject`],
      summary: 'The repository as the agent sees it',
      mediaType: 'application/x-tar',
      async handle(_, request, reply) {
        const { subject } = kernel.task(taskOf(request));
        await loadTrees([subject]);
        verifiedLayers([subject]);
        reply.type('application/x-tar').header('content-length', archiveSize(subject));
        return Readable.from(archiveOf(subject.contents()), { objectMode: false });
      },
    }),
  ];
}

function idempotencyKey({ headers }: Request): string | undefined {
  const key = (headers['idempotency-key'] as string | undefined) || undefined;
  if (key === undefined || key.length <= MAX_KEY_LENGTH) return key;
  throw new TrvsError('ORS_BAD_REQUEST', `An Idempotency-Key may have ${MAX_KEY_LENGTH} characters at most.`);
}

function sessionRoutes(adapter: Adapter): Route[] {
  const sessionOf = ({ params }: Request): ClientSession => adapter.session(params.session_id as string);
  const call = (body: z.infer<typeof callSchema>, request: Request): Promise<ToolOutput> =>
    adapter.call(sessionOf(request), { ...(body as Action), key: idempotencyKey(request) }).output;
  const canStep = adapter.kernel.describe().operations.step;
  const headers = { 'Idempotency-Key': false };
  return [
    route({
      method: 'POST',
      paths: bothPaths('/sessions'),
      summary: 'Start a session',
      body: startSchema,
      status: 201,
      handle({ task_id }) {
        const { id, taskId } = adapter.open(task_id);
        return { session_id: id, task_id: taskId, finished: false };
      },
    }),
    route({
      method: 'POST',
      paths: bothPaths('/sessions/:session_id/call_tool'),
      summary: 'Call a tool',
      body: callSchema,
      headers,
      handle: call,
    }),
    route({
      method: 'POST',
      paths: bothPaths('/sessions/:session_id/step'),
      summary: 'Take one step of an interactive episode',
      body: canStep ? callSchema : undefined,
      headers,
      async handle(body, request) {
        // The refusal is the kernel's to give, whatever the body holds.
        if (!canStep) return adapter.kernel.step(sessionOf(request).kernelId, request.body as Action);
        const output = await call(body, request);
        const { is_error = false, out_of_budget = false } = output.metadata;
        return { text: output.blocks[0]?.text, is_error, out_of_budget, ...output };
      },
    }),
    route({
      method: 'POST',
      paths: bothPaths('/sessions/:session_id/observe'),
      summary: 'The state of an interactive episode',
      handle: (_, request) => adapter.observe(sessionOf(request)),
    }),
    route({
      method: 'POST',
      paths: bothPaths('/sessions/:session_id/reset'),
      summary: "Restore an interactive episode's workspace",
      handle: (_, request) => adapter.reset(sessionOf(request)),
    }),
    route({
      method: 'DELETE',
      paths: bothPaths('/sessions/:session_id'),
      summary: 'Close a session',
      handle(_, { params: { session_id = '' } }) {
        const session = adapter.find(session_id);
        if (session) adapter.kernel.assertClosable(session.kernelId);
        if (session) adapter.close(session);
        return { session_id, closed: session !== undefined };
      },
    }),
  ];
}

export function submissionWire(adapter: Adapter): Wire {
  return { name: 'Submission wire', routes: [...taskRoutes(adapter), ...sessionRoutes(adapter)] };
}
