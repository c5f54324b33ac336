// conversation.json, in the form of OpenAI's chat API. The built-in agent writes one, and an outside agent may.
import * as z from 'zod';
import { decodeText } from '../core/text.js';
import { readMember, type StoredEpisode } from '../evidence/read.js';
import { CONVERSATION_FILE } from '../scoring/kept-files.js';

const ROLES = ['system', 'developer', 'user', 'assistant', 'tool'] as const;

const toolCallSchema = z.object({
  id: z.string(),
  type: z.literal('function').default('function'),
  function: z.object({ name: z.string(), arguments: z.string() }),
});

const messageSchema = z.object({
  role: z.enum(ROLES),
  content: z.union([z.string(), z.array(z.looseObject({ text: z.string().optional() }))]).nullish(),
  reasoning_content: z
    .string()
    .nullish()
    .transform((text) => text || undefined)
    .optional(),
  tool_calls: z
    .array(toolCallSchema)
    .nullish()
    .transform((calls) => (calls?.length ? calls : undefined))
    .optional(),
  tool_call_id: z.string().optional(),
});

const tokens = z.int().min(0).optional();
export const tokenCountsSchema = z.object({ prompt_tokens: tokens, completion_tokens: tokens });

const conversationSchema = z.object({
  // Agents keep entries of their own among the messages, such as how they ended.
  messages: z
    .array(z.looseObject({ role: z.unknown() }))
    .transform((entries): unknown[] => entries.filter(({ role }) => ROLES.some((known) => known === role)))
    .pipe(z.array(messageSchema).min(1)),
  model: z.string().optional().catch(undefined),
  tools: z.array(z.unknown()).optional().catch(undefined),
  usage: tokenCountsSchema.optional().catch(undefined),
});

export type ToolCall = z.infer<typeof toolCallSchema>;
export type Message = z.infer<typeof messageSchema>;
export type Conversation = z.infer<typeof conversationSchema>;

/** Undefined for a file that is no conversation. */
export function parseConversation(bytes: Buffer): Conversation | undefined {
  try {
    return conversationSchema.parse(JSON.parse(decodeText(bytes)));
  } catch {
    return undefined;
  }
}

export function conversationOf({ folder, keptFiles }: StoredEpisode): Conversation | undefined {
  return keptFiles.includes(CONVERSATION_FILE)
    ? parseConversation(readMember(folder, CONVERSATION_FILE))
    : undefined;
}

export function textOf({ content }: Message): string {
  return typeof content === 'string' ? content : (content ?? []).map(({ text }) => text ?? '').join('\n');
}
