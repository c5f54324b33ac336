import fs from 'node:fs';
import path from 'node:path';
import * as z from 'zod';
import { TrvsError } from '../core/errors.js';
import { SOURCE_FILE } from '../package/format.js';
import { readAuthoredFile } from './authored-file.js';
import { type SourceDocument, sourceSchema } from './source-schema.js';

/** An environment as its author wrote it. Its paths are relative to `folder`. */
export interface Source extends SourceDocument {
  folder: string;
}

export function readSource(folder: string): Source {
  const file = path.join(folder, SOURCE_FILE);
  if (!fs.existsSync(file)) {
    throw new TrvsError(
      'SOURCE_NOT_FOUND',
      `There is no ${file}. Give the folder that holds it, or make one with trvs init or trvs add.`,
      { file },
    );
  }
  const document = readAuthoredFile(file, sourceSchema);
  const names = new Set<string>();
  for (const { name } of document.tasks) {
    if (names.has(name))
      throw new TrvsError('SOURCE_INVALID', `${file}: two tasks are named "${name}". Rename one.`, { file });
    names.add(name);
  }
  return { ...document, folder: path.resolve(folder) };
}

/** The JSON Schema of trvs.yaml, for editors. */
export function sourceJsonSchema(): object {
  return { title: SOURCE_FILE, ...z.toJSONSchema(sourceSchema, { io: 'input', target: 'draft-7' }) };
}
