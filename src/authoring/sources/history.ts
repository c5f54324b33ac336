import { descriptionOf, fixOfCommit } from '../importing/fix.js';
import { type Candidate, type Harvest, type HarvestOptions, harvest } from '../importing/harvest.js';
import { projectOfClone } from '../importing/image.js';
import { type Importer, type ImportOptions, type ProvedFix, withImporter } from '../importing/importer.js';
import type { ClonedProject } from '../importing/project.js';
import { Repository } from '../importing/repository.js';
import { TaskRefusal } from '../refusal.js';

const MAX_SLUG_LENGTH = 40;

export interface MineOptions extends ImportOptions, HarvestOptions {
  repo: string;
  since?: string;
}

/** The start of a commit's title, and enough of its id to be unique. */
function nameOf(id: string, title: string): string {
  const words =
    title
      .toLowerCase()
      .replace(/\(#\d+\)/g, '')
      .match(/[a-z0-9]+/g) ?? [];
  const slug = `${words.join('-')}-`.slice(0, MAX_SLUG_LENGTH).replace(/[^-]*$/, '');
  return `${words.length > 0 ? slug : ''}${id.slice(0, 10)}`;
}

/** Newest first. A merge is left out, since it repeats the commits that it brings in. */
function historyOf(repository: Repository, since: string | undefined): { id: string; name: string }[] {
  const range = [
    repository.commit('HEAD').id,
    ...(since === undefined ? [] : [`^${repository.commit(since).id}`]),
  ];
  const within = repository.prefix ? ['--full-history', '--', '.'] : ['--'];
  const format = ['--encoding=UTF-8', '--format=:%s'];
  const listing = repository.text(
    'rev-list',
    '--no-merges',
    '--min-parents=1',
    ...format,
    ...range,
    ...within,
  );
  return [...listing.matchAll(/commit (\w+)\n:([^\n]*)\n/g)].map(([, id = '', title = '']) => ({
    id,
    name: nameOf(id, title),
  }));
}

function proveCommit(
  importer: Importer,
  project: ClonedProject,
  id: string,
  name: string,
  globs?: string[],
): Promise<ProvedFix> {
  const fix = fixOfCommit(project, project.repository.commit(id), name, globs);
  if (fix.tests.length === 0) throw new TaskRefusal(name, 'no_tests', 'it changes no test.');
  return importer.proveCommit(fix, project, true);
}

/** Walks a repository's history, and adds each commit that proves to be a task. */
export async function mine(folder: string, options: MineOptions): Promise<Harvest> {
  const repository = new Repository(options.repo);
  const history = historyOf(repository, options.since);
  return withImporter(folder, repository.folder, options, async (importer) => {
    const project = await projectOfClone(repository, options, importer);
    const known = new Set(importer.source.listed.flatMap(({ name, description }) => [name, description]));
    const candidates = history.map(
      ({ id, name }): Candidate => ({
        name,
        isPresent: known.has(name) || known.has(descriptionOf(id)),
        prove: () => proveCommit(importer, project, id, name, options.tests),
      }),
    );
    return harvest(importer, candidates, history.length, options);
  });
}
