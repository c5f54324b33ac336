// Puts a model's reply together from the pieces of a stream.
import * as z from 'zod';
import { messageOf } from '../../core/errors.js';
import { type ToolCall, tokenCountsSchema } from '../conversation.js';

const MAX_REPLY_CHARACTERS = 16_000_000;

// How llama.cpp, Ollama and Groq refuse what their own model wrote. That is the model's fault, and no outage.
const GARBLED =
  /failed to parse (input at pos|tool call)|error parsing tool call|failed to call a function|tool call validation failed/i;

const text = z.string().nullish();
const pieceSchema = z.object({
  content: text,
  reasoning_content: text,
  reasoning: text.catch(null),
  tool_calls: z
    .array(
      z.object({
        index: z.int().nullish(),
        id: text,
        function: z.object({ name: text, arguments: z.unknown().optional() }).nullish(),
      }),
    )
    .nullish(),
});
const chunkSchema = z.object({
  // A server that does not stream sends the whole `message` as its one piece.
  choices: z
    .array(z.object({ delta: pieceSchema.nullish(), message: pieceSchema.nullish(), finish_reason: text }))
    .nullish(),
  usage: tokenCountsSchema.nullish().catch(null),
});

export interface Reply {
  content: string;
  reasoning: string;
  calls: ToolCall[];
  /** It reached the bound on a reply's tokens, or the end of the context. */
  isCutOff: boolean;
  /** The server could not make sense of what the model wrote. */
  isGarbled?: boolean;
  tokens?: z.infer<typeof tokenCountsSchema>;
}

type Chunks = AsyncIterable<unknown> | unknown[];

/** Throws when the stream ends early or is no chat completion. */
export function readReply(chunks: Chunks, onChunk?: () => void): Promise<Reply> {
  const reply: Reply = { content: '', reasoning: '', calls: [], isCutOff: false };
  return fill(reply, chunks, onChunk).catch((error: unknown) => {
    if (!GARBLED.test(messageOf(error))) throw error;
    return { ...reply, isGarbled: true };
  });
}

async function fill(reply: Reply, chunks: Chunks, onChunk?: () => void): Promise<Reply> {
  const calls = new Map<number | string, ToolCall>();
  let ending: string | null | undefined;
  let size = 0;
  for await (const chunk of chunks) {
    onChunk?.();
    const parsed = chunkSchema.safeParse(chunk).data;
    if (!parsed) throw new Error('Its answer is no chat completion');
    const [choice] = parsed.choices ?? [];
    const piece = choice?.delta ?? choice?.message ?? {};
    size += JSON.stringify(piece).length;
    if (size > MAX_REPLY_CHARACTERS) return { ...reply, calls: [], isCutOff: true };
    reply.content += piece.content ?? '';
    reply.reasoning += piece.reasoning_content ?? piece.reasoning ?? '';
    for (const [position, { index, id, function: part }] of (piece.tool_calls ?? []).entries()) {
      const key = index ?? (id || position);
      const call = calls.get(key) ?? { id: '', type: 'function', function: { name: '', arguments: '' } };
      calls.set(key, call);
      const given = part?.arguments ?? '';
      call.id ||= id ?? '';
      call.function.name ||= part?.name ?? '';
      call.function.arguments += typeof given === 'string' ? given : JSON.stringify(given);
    }
    reply.tokens = parsed.usage ?? reply.tokens;
    ending ||= choice?.finish_reason;
  }
  // These two are how vLLM and some routers end a request that they gave up.
  if (!ending || ending === 'abort' || ending === 'error') throw new Error('Its answer ended early');
  return { ...reply, calls: [...calls.values()], isCutOff: ending === 'length' };
}
