// The content of a result: as text for a terminal, and as bytes for a file.
import path from 'node:path';
import { writeFileAtomic } from '../core/atomic.js';
import { sha256 } from '../core/ids.js';
import { printableText } from '../core/text.js';
import { isObject, type JsonObject, stringifyExact } from './exact-json.js';
import { type Observation, subjectOf } from './receipt.js';

/** Content blocks, or the contents of a resource. */
function partsOf({ receipt, result }: Observation): JsonObject[] {
  const { kind } = subjectOf(receipt);
  if (kind === 'prompt') return (result.messages as JsonObject[]).map(({ content }) => content as JsonObject);
  return result[kind === 'tool' ? 'content' : 'contents'] as JsonObject[];
}

function unwrapped(part: JsonObject): JsonObject {
  return part.type === 'resource' && isObject(part.resource) ? part.resource : part;
}

function base64Of(part: JsonObject): string | undefined {
  const { type, data, blob } = unwrapped(part);
  const encoded = type === 'image' || type === 'audio' ? data : blob;
  return typeof encoded === 'string' ? encoded : undefined;
}

function partText(part: JsonObject): string {
  const encoded = base64Of(part);
  if (encoded === undefined) {
    const isText = typeof part.text === 'string' && (part.type ?? 'text') === 'text';
    return isText ? (part.text as string) : stringifyExact(part);
  }
  const { uri, mimeType } = unwrapped(part);
  const facts = [uri ?? part.type, mimeType, `${Buffer.byteLength(encoded, 'base64')} bytes`];
  return `[${facts.filter(Boolean).join(', ')}]`;
}

function withStructuredContent(texts: string[], structuredContent: unknown): string[] {
  if (structuredContent === undefined) return texts;
  // Servers repeat the structured content as text, which is not worth printing twice.
  const compact = (text: string): string => text.replace(/\s/g, '');
  const structured = stringifyExact(structuredContent);
  return texts.some((text) => compact(text) === compact(structured)) ? texts : [...texts, structured];
}

export function resultText(observation: Observation): string {
  const { receipt, result } = observation;
  const { kind } = subjectOf(receipt);
  const parts = partsOf(observation);
  const texts = parts.map(partText);
  if (kind === 'tool') return withStructuredContent(texts, result.structuredContent).join('\n');
  const labelOf = (part: JsonObject, index: number): string => {
    if (kind === 'prompt') return `${(result.messages as JsonObject[])[index]?.role}: `;
    return parts.length > 1 && base64Of(part) === undefined ? `[${part.uri}]\n` : '';
  };
  return parts.map((part, index) => `${labelOf(part, index)}${texts[index]}`).join('\n');
}

// A line that would pass for one of ours, with or without blank or invisible characters before it.
const IMITATION = /^(?=(?:[\t\p{Zs}\p{Default_Ignorable_Code_Point}]){0,200}(?:#|mcp (?:GREEN|RED|GOLD)))/gmu;

/** A server's text for a terminal. Only a receipt's lines start with `#`: the server's get a backslash. */
export function unforgeable(text: string): string {
  return printableText(text).replace(IMITATION, '\\');
}

/** A resource's contents. Of other results, the binary parts, or else the text. */
function filesIn(observation: Observation): Buffer[] {
  const parts = partsOf(observation);
  const bytesOf = (part: JsonObject): Buffer => {
    const encoded = base64Of(part);
    return encoded === undefined ? Buffer.from(partText(part)) : Buffer.from(encoded, 'base64');
  };
  if (subjectOf(observation.receipt).kind === 'resource') return parts.map(bytesOf);
  const binary = parts.filter((part) => base64Of(part) !== undefined);
  return binary.length > 0 ? binary.map(bytesOf) : [Buffer.from(resultText(observation))];
}

/**
 * Writes the first part to `file`, and any others beside it. Their names hold their digest, so that they
 * replace nothing of the user's, and nothing that the server says is part of a path.
 */
export async function writeContent(observation: Observation, file: string) {
  const { dir, name, ext } = path.parse(file);
  const written: { file: string; bytes: number }[] = [];
  for (const [index, bytes] of filesIn(observation).entries()) {
    const place =
      index === 0 ? file : path.join(dir, `${name}.${index + 1}-${sha256(bytes).slice(0, 8)}${ext}`);
    await writeFileAtomic(place, bytes);
    written.push({ file: place, bytes: bytes.length });
  }
  return written;
}
