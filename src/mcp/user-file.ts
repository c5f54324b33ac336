import fs from 'node:fs';
import type * as z from 'zod';
import { codeOf, type ErrorCode, messageOf, TrvsError } from '../core/errors.js';
import { decodeText } from '../core/text.js';

/** A file's text, up to a limit in MiB. */
export function readUserFile(file: string, mebibytes: number, code: ErrorCode): string {
  if (fs.statSync(file).size > mebibytes * 2 ** 20) {
    throw new TrvsError(
      code,
      `${file} is past the limit of ${mebibytes} MiB. Check that it is the right file.`,
    );
  }
  try {
    return decodeText(fs.readFileSync(file));
  } catch (error) {
    throw new TrvsError('FILE_ACCESS', `Cannot read ${file}: ${messageOf(error)}.`);
  }
}

/** One of trvs's own JSON files: undefined when it is absent, null when it is not JSON. */
export function readOwnFile(file: string): unknown {
  try {
    return JSON.parse(decodeText(fs.readFileSync(file)));
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** The first thing that a schema objects to, with the field's path. */
export function firstIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join('.'), issue?.message].filter(Boolean).join(': ');
}
