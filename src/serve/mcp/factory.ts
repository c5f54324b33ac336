import {
  type CallToolRequest,
  type CallToolResult,
  type GetPromptResult,
  ProtocolError,
  ProtocolErrorCode,
  type Resource,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { TrvsError } from '../../core/errors.js';
import { trvsVersion } from '../../core/locations.js';
import { toolNamed } from '../../kernel/tool-input.js';
import type { Adapter } from '../adapter.js';
import { publicError, statusOf } from '../faults.js';
import type { Service } from '../service.js';
import { pageOf } from './pages.js';
import { listResources, RESOURCE_TEMPLATES, readResource } from './resources.js';
import { callingAdvice, type McpTool, mcpTools } from './tools.js';

const PROGRESS_EVERY_MS = 1000;
const KEY_FIELD = 'trvs/idempotency-key';
const MAX_KEY_LENGTH = 255;

/** A request's failure as a JSON-RPC error, with no host path in it. */
function orProtocolError<T>({ telemetry }: Service, work: () => T): T {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof ProtocolError) throw thrown;
    const error = publicError(thrown, telemetry);
    const code = statusOf(error) < 500 ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError;
    throw new ProtocolError(code, error.message, { code: error.code, ...error.detail });
  }
}

/** Clients restart their timeout at each notice, so a long call outlives it. Returns the way to stop. */
function reportProgress({ mcpReq }: ServerContext): () => void {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  let progress = 0;
  const timer = setInterval(() => {
    const params = { progressToken, progress: ++progress, message: `Still working, after ${progress} s.` };
    // The work goes on whether or not anyone listens.
    if (!mcpReq.signal.aborted) mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  }, PROGRESS_EVERY_MS);
  return () => clearInterval(timer);
}

function idempotencyKey({ mcpReq }: ServerContext): string | undefined {
  const key = mcpReq._meta?.[KEY_FIELD];
  if (key === undefined || (typeof key === 'string' && key.length <= MAX_KEY_LENGTH)) return key;
  throw new TrvsError(
    'ORS_BAD_REQUEST',
    `${KEY_FIELD} must be a text of ${MAX_KEY_LENGTH} characters at most.`,
  );
}

/** A refusal is a tool result and no protocol error, so that a model reads it and can mend its call. */
async function callTool(
  service: Service,
  tools: McpTool[],
  { params }: CallToolRequest,
  context: ServerContext,
): Promise<CallToolResult> {
  const tool = orProtocolError(service, () => toolNamed(tools, params.name));
  const stopProgress = reportProgress(context);
  try {
    const { signal } = context.mcpReq;
    return await tool.call({ input: params.arguments ?? {}, key: idempotencyKey(context), signal });
  } catch (thrown) {
    const error = publicError(thrown, service.telemetry).toJSON();
    const text = `${error.code}: ${error.message}`;
    return { content: [{ type: 'text', text }], structuredContent: { error }, isError: true };
  } finally {
    stopProgress();
  }
}

function promptOf(adapter: Adapter, nameOrId: string): GetPromptResult {
  const { task_id, name } = adapter.kernel.entry(nameOrId);
  const texts = [adapter.prompt(task_id), callingAdvice(adapter, name)];
  return { messages: texts.map((text) => ({ role: 'user', content: { type: 'text', text } })) };
}

/** The SDK asks for a server for each connection or request, in either era. All of them share one adapter. */
export function serverFactory(service: Service): () => Server {
  const { adapter } = service;
  const { kernel } = adapter;
  const info = { name: 'trvs', version: trvsVersion() };
  const instructions = `Coding tasks of ${kernel.name}, scored by their tests. Each task is a prompt, and a resource under trvs://tasks/.`;
  const tools = mcpTools(adapter);
  const prompts = kernel.entries.map(({ name }) => ({
    name,
    description: `Work on the task ${name}.`,
  }));
  let resources: Resource[] | undefined;

  return () => {
    const server = new Server(info, {
      capabilities: { tools: {}, prompts: {}, resources: {} },
      instructions,
    });
    server.setRequestHandler('tools/list', () => ({ tools: tools.map(({ listing }) => listing) }));
    server.setRequestHandler('tools/call', (request, context) => callTool(service, tools, request, context));
    server.setRequestHandler('prompts/list', ({ params }) => {
      const { items, ...next } = pageOf(prompts, params?.cursor);
      return { prompts: items, ...next };
    });
    server.setRequestHandler('prompts/get', ({ params }) =>
      orProtocolError(service, () => promptOf(adapter, params.name)),
    );
    server.setRequestHandler('resources/list', ({ params }) => {
      resources ??= orProtocolError(service, () => listResources(kernel));
      const { items, ...next } = pageOf(resources, params?.cursor);
      return { resources: items, ...next };
    });
    server.setRequestHandler('resources/templates/list', () => ({ resourceTemplates: RESOURCE_TEMPLATES }));
    server.setRequestHandler('resources/read', ({ params }) => ({
      contents: [orProtocolError(service, () => readResource(adapter, params.uri))],
    }));
    return server;
  };
}
