import type { Tool } from '@modelcontextprotocol/client';
import { sha256 } from '../core/ids.js';
import { printableLine, printableText } from '../core/text.js';
import type { ConnectionOptions, McpConnection } from './connection.js';
import { canonicalExact, isObject, type JsonObject, stringifyExact } from './exact-json.js';
import { excerpt } from './fault.js';
import { maskedData } from './masking.js';
import { addressOf, type Target } from './target.js';
import { type GateVerdict, visit } from './visit.js';

export const RECEIPT_VERSION = 'trvs.mcp-receipt.v1';
const CLASS_MEANINGS = {
  D0: 'repeats byte for byte',
  D1: "holds until the server's state changes",
  D2: 'varies with time',
};

export type DeterminismClass = keyof typeof CLASS_MEANINGS;

export interface Call {
  tool: string;
  arguments: JsonObject;
  dclass?: DeterminismClass;
  stable_until?: string;
  answer?: JsonObject;
}

export interface McpReceipt {
  receipt_version: typeof RECEIPT_VERSION;
  server: string;
  saved: boolean;
  transport: 'http' | 'stdio';
  address: string;
  tool: string;
  arguments: JsonObject;
  answer?: JsonObject;
  /** Present when a secret in the arguments or the answer was masked, so that the call cannot be made again. */
  input_masked?: true;
  dclass: DeterminismClass;
  declared: boolean;
  stable_until: string | null;
  observed_at: string;
  protocol: string | null;
  is_error: boolean;
  result_digest: string;
}

/** A result with its receipt: what `call --save` writes and `replay` reads. */
export interface Observation {
  receipt: McpReceipt;
  result: JsonObject;
}

export function digestOf(result: JsonObject): string {
  return `sha256:${sha256(canonicalExact(result))}`;
}

/** Leaves out what the stateless era adds to every result, so that one answer has one digest in both eras. */
function withoutEnvelope({ resultType: _type, _meta, ...result }: JsonObject): JsonObject {
  const { 'io.modelcontextprotocol/serverInfo': _server, ...meta } = isObject(_meta) ? _meta : {};
  return Object.keys(meta).length > 0 ? { ...result, _meta: meta } : result;
}

async function observe(session: McpConnection, tool: Tool, call: Call): Promise<Observation> {
  const result = maskedData(withoutEnvelope(await session.call(tool, call.arguments)));
  const { name, saved, entry } = session.target;
  const input = [call.arguments, call.answer];
  const receipt: McpReceipt = {
    receipt_version: RECEIPT_VERSION,
    server: name,
    saved,
    transport: 'url' in entry ? 'http' : 'stdio',
    address: addressOf(entry),
    tool: tool.name,
    arguments: maskedData(call.arguments),
    answer: maskedData(call.answer),
    input_masked: stringifyExact(maskedData(input)) !== stringifyExact(input) || undefined,
    dclass: call.dclass ?? 'D2',
    declared: call.dclass !== undefined,
    stable_until: call.stable_until ?? null,
    observed_at: new Date().toISOString(),
    protocol: session.facts.protocol,
    is_error: result.isError === true,
    result_digest: digestOf(result),
  };
  return { receipt, result };
}

/** Calls a tool. A result with `isError` is red, and still gets its receipt. `admit` may throw to stop the call. */
export async function callTool(
  target: Target,
  call: Call,
  options: ConnectionOptions,
  admit: (tool: Tool) => void = () => {},
): Promise<{ verdict: GateVerdict; observation?: Observation }> {
  const { verdict, value } = await visit(target, { ...options, answer: call.answer }, (session) => {
    const tool = session.toolNamed(call.tool);
    admit(tool);
    return observe(session, tool, call);
  });
  if (!value?.receipt.is_error) return { verdict, observation: value };
  const cause = `the tool reported an error (isError): ${excerpt(resultText(value.result), 400) || 'no message'}`;
  return { verdict: { ...verdict, ok: false, layer: 'tool', cause }, observation: value };
}

export function receiptLines(receipt: McpReceipt): string[] {
  const declared = receipt.declared ? '' : ' UNDECLARED';
  const rows = [
    ['server', receipt.saved ? `${receipt.server} (${receipt.address})` : receipt.server],
    ['saved', receipt.saved ? 'yes' : 'no'],
    ['tool', receipt.tool],
    ['arguments', canonicalExact(receipt.arguments)],
    ['answer', receipt.answer && canonicalExact(receipt.answer)],
    ['class', `${receipt.dclass}${declared} (${CLASS_MEANINGS[receipt.dclass]})`],
    ['stable-until', receipt.stable_until],
    ['observed', receipt.observed_at],
    ['protocol', receipt.protocol],
    ['digest', receipt.result_digest],
  ];
  return rows.filter(([, value]) => value).map(([name, value]) => printableLine(`# ${name}: ${value}`));
}

function blockText(block: JsonObject): string {
  if (block.type === 'text') return String(block.text);
  if (typeof block.data !== 'string') return stringifyExact(block);
  return `[${block.type}, ${block.mimeType}, ${Buffer.byteLength(block.data, 'base64')} bytes]`;
}

export function resultText({ content, structuredContent }: JsonObject): string {
  const texts = (content as JsonObject[]).map(blockText);
  if (structuredContent === undefined) return texts.join('\n');
  // Servers repeat the structured content as text, which is not worth printing twice.
  const compact = (text: string): string => text.replace(/\s/g, '');
  const structured = stringifyExact(structuredContent);
  const isRepeated = texts.some((text) => compact(text) === compact(structured));
  return (isRepeated ? texts : [...texts, structured]).join('\n');
}

// A line that would pass for one of ours, with or without blank or invisible characters before it.
const IMITATION = /^(?=(?:[\t\p{Zs}\p{Default_Ignorable_Code_Point}]){0,200}(?:#|mcp (?:GREEN|RED|GOLD)))/gmu;

/** A server's text for a terminal. Only a receipt's lines start with `#`: the server's get a backslash. */
export function unforgeable(text: string): string {
  return printableText(text).replace(IMITATION, '\\');
}
