import { ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/server';

const PAGE_SIZE = 1000;

/** One page of a list that never changes, so a cursor is just an offset. */
export function pageOf<T>(all: T[], cursor = '0'): { items: T[]; nextCursor?: string } {
  const start = Number(cursor);
  if (!/^\d+$/.test(cursor) || start > all.length)
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, 'This server gave no such cursor.');
  const end = start + PAGE_SIZE;
  return { items: all.slice(start, end), ...(end < all.length ? { nextCursor: String(end) } : {}) };
}
