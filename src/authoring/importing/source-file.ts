// Adds tasks to trvs.yaml, and leaves what its author wrote as it is.
import fs from 'node:fs';
import path from 'node:path';
import { Document, isMap, isScalar, isSeq, parseDocument, visit, YAMLSeq } from 'yaml';
import * as z from 'zod';
import { SOURCE_FILE } from '../../package/format.js';
import { readAuthoredFile, readAuthoredText } from '../authored-file.js';
import { sourceTree } from '../source-schema.js';
import type { SourceEntry } from './task-entry.js';

const STYLE = { lineWidth: 0, flowCollectionPadding: false };

// The rest is for `pack` to judge: a half-written task must not keep another from being added.
const listedTask = z.looseObject({
  name: z.string(),
  description: z.string().optional(),
  subject: sourceTree.optional().catch(undefined),
  dependencies: z.record(z.string(), sourceTree).optional().catch(undefined),
});
const outline = z.looseObject({ tasks: z.array(listedTask).nullish() });

export type ListedTask = z.infer<typeof listedTask>;

export function listedTasks(folder: string): ListedTask[] {
  const file = path.join(folder, SOURCE_FILE);
  return (fs.existsSync(file) && readAuthoredFile(file, outline.nullable())?.tasks) || [];
}

function nodesOf(entries: SourceEntry[]): Document {
  const document = new Document(entries, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = list.items.every(isScalar);
    },
  });
  return document;
}

function environmentName(folder: string): string {
  const name = path.basename(folder).replace(/[^\w.+@-]+/g, '-');
  return name.replace(/^[^A-Za-z0-9]+/, '').slice(0, 200) || 'tasks';
}

function insertAfter(list: YAMLSeq, text: string, entries: SourceEntry[]): string {
  const [start = 0, end = 0] = list.range ?? [];
  const indent = ' '.repeat(start - text.lastIndexOf('\n', start) - 1);
  const lineEnd = text.indexOf('\n', end - 1);
  const at = lineEnd === -1 ? text.length : lineEnd + 1;
  const added =
    (lineEnd === -1 ? '\n' : '') +
    nodesOf(entries)
      .toString(STYLE)
      .replace(/(?<=^|\n)(?=[^\n])/g, indent);
  return (
    text.slice(0, at) + (text.includes('\r\n') ? added.replaceAll('\n', '\r\n') : added) + text.slice(at)
  );
}

/** The text of a folder's trvs.yaml, which need not exist, with more tasks. */
export function sourceWith(folder: string, entries: SourceEntry[]): string {
  const file = path.join(folder, SOURCE_FILE);
  const text = fs.existsSync(file) ? readAuthoredText(file) : '';
  const document: Document = parseDocument(text, { merge: true });
  const list = document.get('tasks');
  if (isSeq(list) && !list.flow) return insertAfter(list, text, entries);

  if (!isMap(document.contents)) document.contents = document.createNode({ name: environmentName(folder) });
  const tasks = isSeq(list) ? list : new YAMLSeq();
  tasks.flow = false;
  tasks.items.push(...(nodesOf(entries).contents as YAMLSeq).items);
  document.set('tasks', tasks);
  return document.toString(STYLE);
}
