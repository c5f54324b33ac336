import type { ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';

/** Clients take 30 s of silence for a cut stream. */
const KEEP_ALIVE_MS = 5000;
const PIECE_LENGTH = 4096;
const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  'cache-control': 'no-cache',
  'x-accel-buffering': 'no',
};

export function frame(event: 'task_id' | 'chunk' | 'end' | 'error', data: string): string {
  return `event: ${event}\ndata: ${data.replace(/[\r\n]+/g, ' ')}\n\n`;
}

/** Clients decode each piece alone and strip its leading white space, so pieces are ASCII and start with none. */
export function resultFrames(result: unknown): string {
  const text = JSON.stringify(result).replace(
    /[\u007f-\uffff]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  let frames = '';
  for (let start = 0; start < text.length; start += PIECE_LENGTH) {
    const piece = text.slice(start, start + PIECE_LENGTH).replace(/^ /, '\\u0020');
    frames += frame(start + PIECE_LENGTH < text.length ? 'chunk' : 'end', piece);
  }
  return frames;
}

export function openStream(reply: FastifyReply): ServerResponse {
  return reply.hijack().raw.writeHead(200, HEADERS);
}

/** Keeps a stream alive until its last frames are known. `onDelivered` is called only if they all left. */
export async function endStreamWith(
  stream: ServerResponse,
  lastFrames: Promise<string>,
  onDelivered: () => void,
): Promise<void> {
  const keepAlive = setInterval(() => stream.write(': waiting\n\n'), KEEP_ALIVE_MS);
  stream.once('close', () => clearInterval(keepAlive));
  const frames = await lastFrames;
  clearInterval(keepAlive);
  if (!stream.destroyed) stream.end(frames, onDelivered);
}
