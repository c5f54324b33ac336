import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { type FileRecord, readRecords } from '../../records/records.js';
import { isFolder } from '../../tree/folder.js';
import { type Candidate, type Harvest, type HarvestOptions, harvest } from '../importing/harvest.js';
import { type Importer, type ImportOptions, type ProvedFix, withImporter } from '../importing/importer.js';
import { inspectProject, type Project } from '../importing/project.js';
import { Repository } from '../importing/repository.js';
import { fixOfRow, parseRow, type Row } from './swe-bench-row.js';

export interface SweBenchOptions extends ImportOptions, HarvestOptions {
  repos: string;
}

function isClone(folder: string): boolean {
  return ['.git', 'objects/info'].some((mark) => fs.existsSync(path.join(folder, mark)));
}

function findClone(repos: string, repo: string): string {
  const names = [...new Set([repo, repo.replace('/', '__'), path.basename(repo)])];
  const places = names.flatMap((name) => [name, `${name}.git`]).map((name) => path.join(repos, name));
  const clone = [...places, repos].find(isClone);
  if (clone) return clone;
  throw new TrvsError(
    'REPOSITORY_NOT_FOUND',
    `${repos} has no clone of ${repo}. Put one at ${names.join(' or ')}.`,
  );
}

class RowImport {
  private readonly projects = new Map<string, Project>();

  constructor(
    private readonly importer: Importer,
    private readonly options: SweBenchOptions,
  ) {}

  async *candidates(records: AsyncIterable<FileRecord>): AsyncGenerator<Candidate> {
    const listed = new Set(this.importer.source.listed.map(({ name }) => name));
    const lines = new Map<string, number>();
    for await (const record of records) {
      const { line } = record;
      const id = 'value' in record ? (record.value as Partial<Row> | null)?.instance_id : undefined;
      const name = typeof id === 'string' ? id.trim() : '';
      const earlier = name ? lines.get(name) : undefined;
      lines.set(name, earlier ?? line);
      const prove = (): Promise<ProvedFix> => {
        if ('problem' in record) throw new TrvsError('SOURCE_INVALID', `${record.problem}.`);
        if (earlier) throw new TrvsError('SOURCE_INVALID', `line ${earlier} has the same instance_id.`);
        return this.prove(parseRow(record.value));
      };
      yield { name, line, isPresent: listed.has(name) && !earlier, prove };
    }
  }

  private async prove(row: Row): Promise<ProvedFix> {
    const clone = findClone(this.options.repos, row.repo);
    const project = this.projects.get(clone) ?? inspectProject(new Repository(clone), this.options);
    this.projects.set(clone, project);
    return this.importer.prove(fixOfRow(row, project.repository), project, true);
  }
}

/** Adds each row of a SWE-bench file that proves to be a task here. */
export async function importSweBench(
  folder: string,
  file: string,
  options: SweBenchOptions,
): Promise<Harvest> {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile())
    throw new TrvsError('SOURCE_NOT_FOUND', `There is no file ${file}. Give the rows as JSON or JSON Lines.`);
  if (!isFolder(options.repos))
    throw new TrvsError(
      'REPOSITORY_NOT_FOUND',
      `There is no folder ${options.repos}. Give the one that holds the clones.`,
    );
  const records = (): AsyncIterable<FileRecord> => readRecords(file, () => false);
  let total = 0;
  for await (const _ of records()) total++;
  if (total === 0) throw new TrvsError('SOURCE_INVALID', `${file} holds no row.`, { file });
  return withImporter(folder, path.resolve(options.repos), options, (importer) =>
    harvest(importer, new RowImport(importer, options).candidates(records()), total, options),
  );
}
