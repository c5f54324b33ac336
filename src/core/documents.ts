import type * as z from 'zod';
import { type ErrorCode, messageOf, TrvsError } from './errors.js';
import { canonicalJson, contentId, type IdKind, sha256 } from './ids.js';

function withSortedKeys(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(withSortedKeys);
  const members = value as Record<string, unknown>;
  return Object.fromEntries(
    Object.keys(members)
      .sort()
      .map((key) => [key, withSortedKeys(members[key])]),
  );
}

/** The one way a stored document is written, so that any other spelling of it is a detectable change. */
export function renderDocument(document: unknown): string {
  return `${JSON.stringify(withSortedKeys(document), null, 1)}\n`;
}

export function describeIssue(issue: z.core.$ZodIssue): string {
  return issue.path.length > 0 ? `${issue.path.join('.')}: ${issue.message}` : issue.message;
}

/** Reads what `renderDocument` wrote. Anything else is an error with `code` that names the file. */
export function parseDocument<T>(bytes: Buffer, schema: z.ZodType<T>, file: string, code: ErrorCode): T {
  try {
    const parsed = schema.safeParse(JSON.parse(bytes.toString()));
    if (!parsed.success) throw new Error(describeIssue(parsed.error.issues[0] as z.core.$ZodIssue));
    if (!bytes.equals(Buffer.from(renderDocument(parsed.data)))) throw new Error('its layout has changed');
    return parsed.data;
  } catch (error) {
    throw new TrvsError(code, `${file} is not as trvs wrote it: ${messageOf(error)}.`, { file });
  }
}

/** Adds a document's id, as the field `<kind>_id`. */
export function withId<Kind extends IdKind, Body extends object>(
  kind: Kind,
  body: Body,
): Body & Record<`${Kind}_id`, string> {
  return { ...body, [`${kind}_id`]: contentId(kind, body) } as Body & Record<`${Kind}_id`, string>;
}

export function hasOwnId<Kind extends IdKind>(kind: Kind, document: Record<`${Kind}_id`, string>): boolean {
  const { [`${kind}_id`]: id, ...body } = document as Record<string, unknown>;
  return id === contentId(kind, body);
}

/** Shows damage to a document that no id names. */
export function checksumOf(document: object): string {
  const { checksum: _, ...body } = document as Record<string, unknown>;
  return sha256(canonicalJson(body));
}
