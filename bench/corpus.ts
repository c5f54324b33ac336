// The corpus of real bug fixes, taken through `trvs add` and `trvs pack`.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { CLI, mustRun } from './measure.js';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
// Given the same number, `pack` reuses the proofs of `add`.
const PROOFS = ['--proofs', '2'];

export interface CorpusTask {
  name: string;
  /** A git checkout at the fix, with its node_modules. */
  repository: string;
  /** The test command, as it runs in that folder without trvs. */
  command: string[];
  /** The text of the real fix. */
  solution: string;
}

export interface Corpus {
  /** The package. */
  folder: string;
  /** The environment that it was packed from. */
  source: string;
  tasks: CorpusTask[];
}

/**
 * Builds the repositories that are missing from TRVS_CORPUS or .cache/corpus, then adds and packs them. `check` is a
 * command whose exit code stands in for the tests.
 */
export function corpusPackage(scratch: string, names: string[] = [], check?: string[]): Corpus {
  const repositories = path.resolve(process.env.TRVS_CORPUS || path.join(ROOT, '.cache/corpus'));
  mustRun(process.execPath, [path.join(ROOT, 'scripts/corpus/build.mjs'), repositories, ...names]);
  const listed: { name: string; command: string[]; leaks: boolean }[] = JSON.parse(
    fs.readFileSync(path.join(ROOT, 'scripts/corpus/tasks.json'), 'utf8'),
  ).tasks;
  const [source, folder] = [path.join(scratch, 'corpus'), path.join(scratch, 'corpus-pkg')];
  const tasks = listed
    .filter(({ name }) => names.length === 0 || names.includes(name))
    .map(({ name, command, leaks }) => {
      const repository = path.join(repositories, name);
      const options = ['--repo', repository, '--commit', 'HEAD', '--name', name, '--split', 'train'];
      mustRun(process.execPath, [
        CLI,
        'add',
        source,
        ...options,
        ...PROOFS,
        ...(leaks ? ['--allow-leak'] : []),
        ...(check ? ['--report', 'exit-code'] : []),
        '--',
        ...(check ?? command),
      ]);
      const solution = fs.readFileSync(path.join(source, 'tasks', name, 'solution.patch'), 'utf8');
      return { name, repository, command, solution };
    });
  mustRun(process.execPath, [CLI, 'pack', source, folder, ...PROOFS]);
  return { folder, source, tasks };
}
