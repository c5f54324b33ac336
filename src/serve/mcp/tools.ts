// The kernel's tools, as MCP tools. MCP has no session for an episode to live in, so each call names its own:
// by its task where one call is the whole episode, and otherwise by a handle.
import type { CallToolResult, Tool } from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { ToolDescription } from '../../kernel/substrate.js';
import { inputSchemaOf, readToolInput } from '../../kernel/tool-input.js';
import type { Adapter } from '../adapter.js';
import type { ClientSession } from '../sessions.js';
import type { ToolOutput } from '../tool-output.js';

const MAX_TASKS_NAMED = 50;

export interface ToolCall {
  input: Record<string, unknown>;
  /** The client's own name for the call, the same in each retry. */
  key: string | undefined;
  /** Aborted when the client stops waiting. */
  signal: AbortSignal;
}

export interface McpTool {
  name: string;
  listing: Tool;
  call(call: ToolCall): Promise<CallToolResult>;
}

const handleSchema = z.strictObject({ handle: z.string().describe('As start_episode returned it.') });

function taskSchema({ kernel }: Adapter): z.ZodObject<{ task_id: z.ZodString }, z.core.$strict> {
  const names = kernel.entries.map(({ name }) => name);
  const more = names.length > MAX_TASKS_NAMED ? ', and the others that prompts/list names' : '';
  const description = `A task's name or id: ${names.slice(0, MAX_TASKS_NAMED).join(', ')}${more}.`;
  return z.strictObject({ task_id: z.string().describe(description) });
}

function resultOf(output: ToolOutput): CallToolResult {
  const { blocks, finished, reward, metadata } = output;
  const evidence = finished ? [{ type: 'text' as const, text: `Episode: ${metadata.episode_id}` }] : [];
  // A reward of 0 is an answer. An episode that got no number is not.
  const isError = finished ? reward === null : metadata.is_error === true;
  return { content: [...blocks, ...evidence], structuredContent: { ...output }, isError };
}

function jsonResult(document: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(document) }], structuredContent: document };
}

function ownTool<Schema extends z.ZodObject>(
  listing: Omit<Tool, 'inputSchema'>,
  schema: Schema,
  call: (input: z.infer<Schema>) => Promise<CallToolResult>,
): McpTool {
  return {
    name: listing.name,
    listing: { ...listing, inputSchema: inputSchemaOf(schema) as Tool['inputSchema'] },
    call: async ({ input }) => call(readToolInput(schema, input)),
  };
}

/** A kernel's tool with one more argument, the only one of `schema`, which says where the call goes. */
function addressedTool(
  { name, description, input_schema }: ToolDescription,
  schema: z.ZodObject,
  call: (address: string, call: ToolCall) => Promise<ToolOutput>,
): McpTool {
  const [field = ''] = Object.keys(schema.shape);
  const own = input_schema as Tool['inputSchema'];
  const properties = { ...(inputSchemaOf(schema) as Tool['inputSchema']).properties, ...own.properties };
  return {
    name,
    listing: {
      name,
      description,
      inputSchema: { ...own, properties, required: [field, ...(own.required ?? [])] },
    },
    async call({ input: { [field]: address, ...input }, ...rest }) {
      const checked = readToolInput(schema, { [field]: address });
      return resultOf(await call(checked[field] as string, { ...rest, input }));
    },
  };
}

function wholeEpisodeTools(adapter: Adapter): McpTool[] {
  return adapter.kernel.tools().map((tool) =>
    addressedTool(tool, taskSchema(adapter), async (task, { input }) => {
      const session = adapter.open(task);
      try {
        return await adapter.call(session, { tool: tool.name, arguments: input }).output;
      } finally {
        adapter.close(session);
      }
    }),
  );
}

function stepTools(adapter: Adapter): McpTool[] {
  return adapter.kernel.tools().map((tool) =>
    addressedTool(tool, handleSchema, async (handle, { input, key, signal }) => {
      const request = { tool: tool.name, arguments: input, key, mayBeRetry: key === undefined };
      const accepted = adapter.call(adapter.session(handle), request);
      return accepted.output.finally(() => {
        accepted.delivered ||= !signal.aborted;
      });
    }),
  );
}

function startTool(adapter: Adapter): McpTool {
  const description =
    'Start an episode of a task. Returns its prompt, and the handle that the other tools need.';
  return ownTool({ name: 'start_episode', description }, taskSchema(adapter), async ({ task_id }) => {
    const prompt = adapter.prompt(adapter.kernel.entry(task_id).task_id);
    const { id: handle, taskId } = adapter.open(task_id);
    return {
      content: [
        { type: 'text', text: `handle: ${handle}` },
        { type: 'text', text: prompt },
      ],
      structuredContent: { handle, task_id: taskId, prompt },
    };
  });
}

function sessionTools(adapter: Adapter): McpTool[] {
  const onSession = (
    listing: Omit<Tool, 'inputSchema'>,
    work: (session: ClientSession) => Promise<Record<string, unknown>>,
  ): McpTool =>
    ownTool(listing, handleSchema, async ({ handle }) => jsonResult(await work(adapter.session(handle))));
  return [
    onSession(
      {
        name: 'observe',
        description: "Show an episode's prompt, its changed files and the budget that is left.",
        annotations: { readOnlyHint: true },
      },
      (session) => adapter.observe(session),
    ),
    onSession(
      { name: 'reset', description: 'Undo every change of an episode. The budget is not restored.' },
      (session) => adapter.reset(session),
    ),
    ownTool(
      { name: 'close_episode', description: 'Give an episode up without a score, and free its workspace.' },
      handleSchema,
      async ({ handle }) => {
        const session = adapter.find(handle);
        if (session) adapter.close(session);
        return jsonResult({ closed: session !== undefined });
      },
    ),
  ];
}

export function mcpTools(adapter: Adapter): McpTool[] {
  if (!adapter.kernel.describe().operations.step) return wholeEpisodeTools(adapter);
  return [startTool(adapter), ...stepTools(adapter), ...sessionTools(adapter)];
}

/** What a client has to add to a task's prompt, which is the same on every wire. */
export function callingAdvice(adapter: Adapter, task: string): string {
  return adapter.kernel.describe().operations.step
    ? `First call \`start_episode\` with the task_id "${task}", and give the handle that it returns to every other tool.`
    : `Add the argument task_id, with the value "${task}". The repository's files are the resources trvs://tasks/${task}/files/PATH.`;
}
