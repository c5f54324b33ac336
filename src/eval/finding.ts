import type * as z from 'zod';
import { describeIssue } from '../core/documents.js';
import { type Finding, findingSchema } from '../scoring/candidate.js';

/** Checks the JSON text of a finding, after `clean` has had each string in it. Throws what is wrong. */
export function parseFinding(json: string, clean: (text: string) => string = (text) => text): Finding | null {
  const value = JSON.parse(json, (_, item) => (typeof item === 'string' ? clean(item.toWellFormed()) : item));
  const parsed = findingSchema.nullable().safeParse(value);
  if (!parsed.success) throw new Error(describeIssue(parsed.error.issues[0] as z.core.$ZodIssue));
  return parsed.data;
}
