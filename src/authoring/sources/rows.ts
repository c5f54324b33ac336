// What the imports of data sets have in common: a file of rows, the fields that all have, and a row's image.
import fs from 'node:fs';
import picomatch from 'picomatch';
import * as z from 'zod';
import { describeIssue } from '../../core/documents.js';
import { TrvsError } from '../../core/errors.js';
import { activationIn, type RowCommand } from '../../ecosystems/python/datasets.js';
import { NAME_PATTERN } from '../../package/format.js';
import { type FileRecord, readRecords } from '../../records/records.js';
import type { Change } from '../../tree/files.js';
import { applyPatch } from '../../tree/patch/apply.js';
import type { Snapshot } from '../../tree/snapshot.js';
import { type Candidate, type Harvest, type HarvestOptions, harvest } from '../importing/harvest.js';
import { projectImage } from '../importing/image.js';
import { type Importer, type ImportOptions, type ProvedFix, withImporter } from '../importing/importer.js';
import type { Project, ProjectImage } from '../importing/project.js';
import { TaskRefusal } from '../refusal.js';

export interface RowOptions extends ImportOptions, HarvestOptions {
  /** Globs of the instance ids to take. */
  id?: string[];
}

function decoded(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value.trim() || '[]') : (value ?? []);
  } catch {
    return value;
  }
}

const testId = z.string().overwrite((id) => id.toWellFormed());
const testList = z
  .preprocess(decoded, z.array(testId, 'give a list of tests, or one encoded as JSON'))
  .default([]);
export const rowText = z.string({
  error: ({ input }) => (input === undefined ? 'missing' : 'give a string'),
});

export const rowSchema = z.looseObject(
  {
    instance_id: rowText.trim().regex(NAME_PATTERN, 'use letters, digits, "-", "_" and "."'),
    repo: rowText.trim().regex(/^(?:\w[\w.-]*\/)?(?!\.+$)[\w.-]+$/, 'give owner/name'),
    problem_statement: rowText
      .overwrite((statement) => statement.toWellFormed().replaceAll('\r\n', '\n'))
      .trim()
      .min(1, 'empty'),
    patch: rowText,
    FAIL_TO_PASS: testList,
    PASS_TO_PASS: testList,
  },
  'a row must be an object',
);

export type Row = z.infer<typeof rowSchema>;

/** A field that holds a document may hold it as JSON text. */
export function jsonField<T extends z.ZodType>(schema: T): z.ZodType<z.infer<T> | undefined> {
  return z.preprocess(decoded, schema.optional().catch(undefined)).optional() as z.ZodType<
    z.infer<T> | undefined
  >;
}

export function parseRow<T>(value: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TrvsError('SOURCE_INVALID', `${parsed.error.issues.map(describeIssue).join('; ')}.`);
}

export function changesOf(row: Row, field: string, tree: Snapshot, treeName: string): Change[] {
  const outcome = applyPatch(Buffer.from(String(row[field])), tree);
  if (outcome.applied) return outcome.changes;
  throw new TaskRefusal(
    row.instance_id,
    'does_not_apply',
    `its ${field} does not apply to ${treeName}. ${outcome.message}`,
  );
}

/** `{name}` stands for that field of the row. */
export function fillTemplate(template: string, row: Row): string {
  return template.replace(/\{(\w+)\}/g, (_, field: string) => {
    const value = row[field];
    if (typeof value === 'string' || typeof value === 'number') return String(value);
    throw new TrvsError('SOURCE_INVALID', `the row has no field ${field}, which ${template} names.`);
  });
}

/** `published` is the image that the data set gives the row. */
export async function imageOfRow(
  row: Row,
  published: string,
  importer: Importer,
  options: RowOptions,
): Promise<ProjectImage> {
  const reference = options.image === undefined ? published : fillTemplate(options.image, row);
  const usual = ['/testbed', `/${row.repo.split('/').at(-1)}`];
  const image = await projectImage(reference, importer, options.workdir, usual);
  if (!image.checkout.workdir) {
    const reason = `its image has no project in ${options.workdir ?? usual.join(' or ')}. Name the folder with --workdir.`;
    throw new TaskRefusal(row.instance_id, 'bad_input', reason);
  }
  const activate =
    options.activate ?? activationIn((path) => image.checkout.root.realPath(path) !== undefined);
  return { ...image, activate };
}

export function projectInImage(
  row: Row,
  image: ProjectImage,
  { run, env }: RowCommand,
  options: RowOptions,
): Project {
  const name = row.repo.replace(/^.*\//, '').replace(/^\W+/, '') || 'tree';
  return {
    name,
    run,
    env: { ...env, ...options.env },
    toolchain: [],
    dependencies: image.checkout.dependencies,
    image,
  };
}

function idOf(record: FileRecord): string {
  const id = 'value' in record ? (record.value as Partial<Row> | null)?.instance_id : undefined;
  return typeof id === 'string' ? id.trim() : '';
}

async function* candidatesOf(
  records: AsyncIterable<FileRecord>,
  { source }: Importer,
  proveRow: (value: unknown) => Promise<ProvedFix>,
): AsyncGenerator<Candidate> {
  const listed = new Set(source.listed.map(({ name }) => name));
  const lines = new Map<string, number>();
  for await (const record of records) {
    const [{ line }, name] = [record, idOf(record)];
    const earlier = name ? lines.get(name) : undefined;
    lines.set(name, earlier ?? line);
    const prove = (): Promise<ProvedFix> => {
      if ('problem' in record) throw new TrvsError('SOURCE_INVALID', `${record.problem}.`);
      if (earlier) throw new TrvsError('SOURCE_INVALID', `line ${earlier} has the same instance_id.`);
      return proveRow(record.value);
    };
    yield { name, line, isPresent: listed.has(name) && !earlier, prove };
  }
}

/** Adds each row of a file that proves to be a task here. `secret` is a host folder that holds answers. */
export async function importRows(
  folder: string,
  file: string,
  options: RowOptions & { secret?: string },
  proveRow: (value: unknown, importer: Importer) => Promise<ProvedFix>,
): Promise<Harvest> {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new TrvsError(
      'SOURCE_NOT_FOUND',
      `There is no file ${file}. Give the rows as JSON, JSON Lines or Parquet.`,
    );
  const isWanted = options.id ? picomatch(options.id) : () => true;
  async function* records(): AsyncGenerator<FileRecord> {
    for await (const record of readRecords(file)) if (isWanted(idOf(record))) yield record;
  }
  let total = 0;
  for await (const _ of records()) total++;
  if (total === 0)
    throw new TrvsError('SOURCE_INVALID', `${file} holds no row${options.id ? ' that --id matches' : ''}.`, {
      file,
    });
  return withImporter(folder, options.secret ?? folder, options, (importer) =>
    harvest(
      importer,
      candidatesOf(records(), importer, (value) => proveRow(value, importer)),
      total,
      options,
    ),
  );
}
