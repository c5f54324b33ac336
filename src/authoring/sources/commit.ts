import { TrvsError } from '../../core/errors.js';
import { NAME_PATTERN } from '../../package/format.js';
import { mention } from '../../scoring/verdict.js';
import type { Change } from '../../tree/files.js';
import { type Fix, fixOfCommit } from '../importing/fix.js';
import { projectOfClone } from '../importing/image.js';
import { type AddedTask, type ImportOptions, withImporter } from '../importing/importer.js';
import { Repository } from '../importing/repository.js';
import { nameTaken } from '../importing/source-writer.js';
import { TaskRefusal } from '../refusal.js';

export interface AddOptions extends ImportOptions {
  repo: string;
  commit: string;
  name: string;
  objective?: string;
}

/** A wrong split, such as source taken for a test, shows nowhere in the test output. */
function withSplit(error: unknown, fix: Fix): unknown {
  if (!(error instanceof TaskRefusal) || fix.solution.length === 0) return error;
  const named = (changes: Change[]): string => mention(changes.map(({ path }) => path)) || 'nothing';
  const split = `Taken as the solution: ${named(fix.solution)}. Hidden as tests: ${named(fix.tests)}.`;
  return new TaskRefusal(error.task, error.kind, error.reason, error.output, split);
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
  return withImporter(folder, repository.folder, options, async (importer) => {
    const { source } = importer;
    if (source.listed.some((task) => task.name === name)) throw nameTaken(name, folder);
    const project = await projectOfClone(repository, options, importer);
    const fix = fixOfCommit(project, commit, name, options.tests);
    const objective = options.objective ?? fix.objective;
    const proved = await importer.proveCommit({ ...fix, objective }, project).catch((error) => {
      throw withSplit(error, fix);
    });
    source.keep(proved);
    return { ...proved.summary, commit: commit.id };
  });
}
