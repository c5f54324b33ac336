import fs from 'node:fs';
import path from 'node:path';
import { hasOwnId, parseDocument } from '../core/documents.js';
import { type ErrorCode, TrvsError } from '../core/errors.js';
import { FileMemo } from '../core/file-memo.js';
import { type TaskDocument, taskSchema } from './task.js';

const documents = new FileMemo<TaskDocument>(2_000_000, ({ tests }) =>
  tests.reduce((sum, test) => sum + test.expected.length, 100),
);

/** Reads a stored task, which must be the one that `id` names. Each file is parsed once per process. */
export function readTaskFile(file: string, id: string, code: ErrorCode): TaskDocument {
  const name = path.basename(file);
  const mismatch = (): TrvsError =>
    new TrvsError(code, `${name} is not the task that its id names.`, { file: name });
  const document = documents.get(file, () => {
    const parsed = parseDocument(fs.readFileSync(file), taskSchema, name, code);
    if (!hasOwnId('task', parsed)) throw mismatch();
    return parsed;
  });
  if (document.task_id !== id) throw mismatch();
  return document;
}
