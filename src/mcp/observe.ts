// Gate 4: calls a tool, reads a resource or gets a prompt, and makes the receipt.
import type { Client, Tool } from '@modelcontextprotocol/client';
import type { ConnectionOptions, McpConnection } from './connection.js';
import { resultText } from './content.js';
import { NO_SDK_TIMEOUT } from './deadline.js';
import { isObject, type JsonObject, stringifyExact } from './exact-json.js';
import { excerpt, Fault, shown } from './fault.js';
import { maskedData } from './masking.js';
import {
  type DeterminismClass,
  digestOf,
  type McpReceipt,
  type Observation,
  RECEIPT_VERSION,
  type Subject,
} from './receipt.js';
import { heldToOutputSchema } from './schema/tool-schemas.js';
import { addressOf, type Target } from './target.js';
import { type Pairs, textArguments, typeArguments } from './typed-arguments.js';
import { type GateVerdict, visit } from './visit.js';

export interface Call extends Subject {
  /** Pairs get their types once the server has listed its schema. */
  arguments: JsonObject | Pairs;
  dclass?: DeterminismClass;
  stable_until?: string;
  answer?: JsonObject;
  /** May throw, to stop a tool from being called. */
  admit?: (tool: Tool) => void;
}

interface Observed {
  verdict: GateVerdict;
  observation?: Observation;
  /** The result with no secret masked, for a file that has to hold the very bytes. */
  unmasked?: JsonObject;
}

interface Exchange {
  arguments: JsonObject;
  result: JsonObject;
}

type Warn = ConnectionOptions['warn'];

function listed<Item extends { name: string }>(items: Item[] = [], { kind, name }: Subject): Item {
  const item = items.find((candidate) => candidate.name === name);
  if (item) return item;
  const names = excerpt(items.map((other) => other.name).join(', ')) || 'none';
  throw new Fault(kind, `unknown ${kind} ${shown(name)}, so nothing was called; the server lists: ${names}`);
}

async function callTool(connection: McpConnection, call: Call, warn: Warn): Promise<Exchange> {
  const { catalog } = connection;
  if (catalog.uncallable?.includes(call.name)) {
    const cause = `${shown(call.name)} has an invalid x-mcp-header declaration, so it was not called`;
    throw new Fault('protocol', cause);
  }
  const tool = listed(catalog.tools, call);
  call.admit?.(tool);
  const args =
    call.arguments instanceof Map ? typeArguments(call.arguments, tool.inputSchema, warn) : call.arguments;
  // The SDK takes the headers to send from the definition. Its own check of the result is left out.
  const options = { ...NO_SDK_TIMEOUT, toolDefinition: { ...tool, outputSchema: undefined } };
  const send = (client: Client) => client.callTool({ name: tool.name, arguments: args }, options);
  return { arguments: args, result: await heldToOutputSchema(tool, () => connection.request(send)) };
}

/** A server need not list each resource that it serves, so the URI is not looked up. */
async function readResource(connection: McpConnection, { name: uri }: Call): Promise<Exchange> {
  if (!connection.declares('resources'))
    throw new Fault('resource', 'the server declares no resources, so nothing was read');
  const options = { ...NO_SDK_TIMEOUT, cacheMode: 'bypass' } as const;
  // The stateless era adds how long a read may be cached, which is no part of what was read.
  const {
    ttlMs: _ttl,
    cacheScope: _scope,
    ...result
  } = await connection.request((client) => client.readResource({ uri }, options));
  return { arguments: {}, result };
}

async function getPrompt(connection: McpConnection, call: Call, warn: Warn): Promise<Exchange> {
  const { name } = listed(connection.catalog.prompts, call);
  const args = call.arguments instanceof Map ? textArguments(call.arguments, warn) : call.arguments;
  const params = { name, arguments: args as Record<string, string> };
  return {
    arguments: args,
    result: await connection.request((client) => client.getPrompt(params, NO_SDK_TIMEOUT)),
  };
}

const KINDS = {
  tool: { lists: 'tools', ask: callTool },
  resource: { lists: 'none', ask: readResource },
  prompt: { lists: 'prompts', ask: getPrompt },
} as const;

/** Leaves out what the stateless era adds to every result, so that one answer has one digest in both eras. */
function withoutEnvelope({ resultType: _type, _meta, ...result }: JsonObject): JsonObject {
  const { 'io.modelcontextprotocol/serverInfo': _server, ...meta } = isObject(_meta) ? _meta : {};
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}

function observationOf({ target, facts }: McpConnection, call: Call, exchange: Exchange): Observation {
  const result = maskedData(withoutEnvelope(exchange.result));
  const input = [call.name, exchange.arguments, call.answer];
  const receipt: McpReceipt = {
    receipt_version: RECEIPT_VERSION,
    server: target.name,
    saved: target.saved,
    transport: 'url' in target.entry ? 'http' : 'stdio',
    address: addressOf(target.entry),
    [call.kind]: maskedData(call.name),
    arguments: maskedData(exchange.arguments),
    answer: maskedData(call.answer),
    input_masked: stringifyExact(maskedData(input)) !== stringifyExact(input) || undefined,
    dclass: call.dclass ?? 'D2',
    declared: call.dclass !== undefined,
    stable_until: call.stable_until ?? null,
    observed_at: new Date().toISOString(),
    protocol: facts.protocol,
    banner: facts.banner,
    is_error: call.kind === 'tool' && result.isError === true,
    result_digest: digestOf(result),
  };
  return { receipt, result };
}

/** Makes a call. A tool's result with `isError` is red, and still gets its receipt. */
export async function observe(target: Target, call: Call, access: ConnectionOptions): Promise<Observed> {
  const { lists, ask } = KINDS[call.kind];
  const { verdict, value } = await visit(
    target,
    { ...access, lists, answer: call.answer },
    async (connection) => {
      connection.gate = 4;
      const exchange = await ask(connection, call, access.warn);
      return { observation: observationOf(connection, call, exchange), unmasked: exchange.result };
    },
  );
  if (!value?.observation.receipt.is_error) return { verdict, ...value };
  const cause = `the tool reported an error (isError): ${excerpt(resultText(value.observation), 400) || 'no message'}`;
  return { verdict: { ...verdict, ok: false, layer: 'tool', cause }, ...value };
}
