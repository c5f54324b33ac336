import { TrvsError } from '../../core/errors.js';
import { NAME_PATTERN } from '../source-schema.js';
import { fixOfCommit } from './fix.js';
import { type AddedTask, type ImportOptions, withImporter } from './importer.js';
import { inspectProject } from './project.js';
import { Repository } from './repository.js';
import { nameTaken } from './staged-source.js';

export interface AddOptions extends ImportOptions {
  repo: string;
  commit: string;
  name: string;
  objective?: string;
  tests?: string[];
}

/** Turns a fix commit into a task of the environment in `folder`, which is created if need be. */
export async function addTask(folder: string, options: AddOptions): Promise<AddedTask & { commit: string }> {
  const { name } = options;
  if (!NAME_PATTERN.test(name)) {
    const message = `--name "${name}": use letters, digits, "-", "_" and ".", and start with a letter or a digit.`;
    throw new TrvsError('USAGE_INVALID', message);
  }
  const repository = new Repository(options.repo);
  const commit = repository.commit(options.commit);
  const project = inspectProject(repository, options);
  return withImporter(folder, repository.folder, options, async (importer) => {
    const { source } = importer;
    if (source.listed.some((task) => task.name === name)) throw nameTaken(name, folder);
    const fix = fixOfCommit(project, commit, name, options.tests);
    const { entry, summary } = await importer.prove(
      { ...fix, objective: options.objective ?? fix.objective },
      project,
    );
    await source.keep(entry);
    return { ...summary, commit: commit.id };
  });
}
