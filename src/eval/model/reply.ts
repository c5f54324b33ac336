// Puts a model's reply together from the pieces of a stream.
import * as z from 'zod';
import { type ToolCall, tokenCountsSchema } from '../conversation.js';

const MAX_REPLY_CHARACTERS = 16_000_000;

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
  tokens?: z.infer<typeof tokenCountsSchema>;
}

/** Throws when the stream ends early or is no chat completion. */
export async function readReply(chunks: AsyncIterable<unknown> | unknown[]): Promise<Reply> {
  const reply: Reply = { content: '', reasoning: '', calls: [], isCutOff: false };
  const calls = new Map<number | string, ToolCall>();
  let ending: string | null | undefined;
  let size = 0;
  for await (const chunk of chunks) {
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
