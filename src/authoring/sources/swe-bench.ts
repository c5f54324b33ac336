import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { onHost, rebuildFor } from '../../ecosystems/python/datasets.js';
import { isFolder } from '../../tree/folder.js';
import { readCommit } from '../importing/git-tree.js';
import type { Harvest } from '../importing/harvest.js';
import type { Importer, ProvedFix } from '../importing/importer.js';
import { inspectProject, type Project } from '../importing/project.js';
import { Repository } from '../importing/repository.js';
import { fillTemplate, imageOfRow, importRows, parseRow, projectInImage, type RowOptions } from './rows.js';
import {
  commandOfRow,
  fixOfRow,
  publishedImage,
  type SweBenchRow,
  sweBenchRowSchema,
} from './swe-bench-row.js';

export interface SweBenchOptions extends RowOptions {
  /** Holds the clones, for rows that are to run on this host's toolchains. */
  repos?: string;
}

function isClone(folder: string): boolean {
  const has = (name: string): boolean => fs.existsSync(path.join(folder, name));
  return has('.git') || (has('HEAD') && has('objects'));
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

async function proveInImage(row: SweBenchRow, importer: Importer, options: RowOptions): Promise<ProvedFix> {
  const image = await imageOfRow(row, publishedImage(row), importer, options);
  const fix = fixOfRow(row, { tree: image.checkout.tree, leftOut: new Map() }, 'the project in its image');
  const command = options.command.length > 0 ? { run: options.command } : commandOfRow(row, fix);
  const build = rebuildFor(
    fix.solution.map((change) => change.path),
    fix.base.tree,
  );
  return importer.prove({ ...fix, build }, projectInImage(row, image, command, options), true);
}

class Clones {
  private readonly repositories = new Map<string, Repository>();
  private readonly projects = new Map<string, Project>();

  constructor(
    private readonly folder: string,
    private readonly options: RowOptions,
  ) {}

  prove(row: SweBenchRow, importer: Importer): Promise<ProvedFix> {
    const { options } = this;
    const clone = findClone(this.folder, row.repo);
    const repository = this.repositories.get(clone) ?? new Repository(clone);
    this.repositories.set(clone, repository);
    const fix = fixOfRow(row, readCommit(repository, repository.commit(row.base_commit).id), 'base_commit');
    const { run, env } =
      options.command.length > 0 ? { run: options.command } : onHost(commandOfRow(row, fix));
    const toolchain = options.toolchain?.map((template) => fillTemplate(template, row));
    const absent = toolchain?.find((folder, at) => folder !== options.toolchain?.[at] && !isFolder(folder));
    if (absent) throw new TrvsError('SOURCE_NOT_FOUND', `There is no toolchain folder ${absent}.`);
    const given = { command: run, env: { ...env, ...options.env }, toolchain };
    const key = JSON.stringify([clone, given]);
    const project = this.projects.get(key) ?? inspectProject(repository, { ...options, ...given });
    this.projects.set(key, project);
    return importer.prove(fix, project, true);
  }
}

/** Adds each row of a file of SWE-bench, SWE-Gym or SWE-rebench that proves to be a task here. */
export async function importSweBench(
  folder: string,
  file: string,
  options: SweBenchOptions,
): Promise<Harvest> {
  const { repos } = options;
  if (repos !== undefined && !isFolder(repos))
    throw new TrvsError(
      'REPOSITORY_NOT_FOUND',
      `There is no folder ${repos}. Give the one that holds the clones.`,
    );
  if (repos === undefined && (options.toolchain || options.dependencies))
    throw new TrvsError(
      'USAGE_INVALID',
      '--toolchain and --dependencies need --repos. An image brings its own.',
    );
  const clones = repos === undefined ? undefined : new Clones(repos, options);
  return importRows(
    folder,
    file,
    { ...options, secret: repos && path.resolve(repos) },
    async (value, importer) => {
      const row = parseRow(value, sweBenchRowSchema);
      return clones ? clones.prove(row, importer) : proveInImage(row, importer, options);
    },
  );
}
