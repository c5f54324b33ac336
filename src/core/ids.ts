import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

export type IdKind = 'snap' | 'rew' | 'task' | 'env' | 'bundle' | 'finding' | 'patch' | 'trace' | 'episode';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** RFC 8785 text of plain JSON data. Throws on NaN and on lone surrogates. */
export function canonicalJson(document: unknown): string {
  return canonicalize(document) as string;
}

export function contentId(kind: IdKind, document: unknown): string {
  return `${kind}-${sha256(canonicalJson(document))}`;
}

export function idPattern(kind: IdKind): RegExp {
  return new RegExp(`^${kind}-[0-9a-f]{64}$`);
}
