// The repository that an agent finds in its workspace: one commit of the subject, and no history.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { messageOf, TrvsError } from '../core/errors.js';
import { canonicalJson, sha256 } from '../core/ids.js';
import type { Toolchain } from '../toolchain/host/resolve.js';
import type { LayerCache, Unpacked } from '../tree/cache/tree-cache.js';
import type { Owner } from '../tree/folder.js';
import type { Layer } from '../tree/layer.js';

export interface GitView {
  committed: Layer;
  /** Folders that are neither committed nor listed as new. */
  dependencies: string[];
  /** More that is not listed as new, in the syntax of .gitignore. */
  litter: string[];
}

// An overlay gives files other inode and device numbers, and the sandbox another owner. If git went by those,
// it would read every file again in every workspace.
const CONFIG = `[core]
	checkStat = minimal
	logAllRefUpdates = false
	protectNTFS = false
[gc]
	auto = 0
[user]
	name = trvs
	email = trvs@sandbox.invalid
`;
// Patches are made from the files' own bytes, so git must not convert any.
const ATTRIBUTES = '* -text -filter -ident -working-tree-encoding\n';
const COMMIT_TIME = '2000-01-01T00:00:00Z';

function exclusions({ dependencies, litter }: GitView): string {
  const exactly = (folder: string): string => `/${folder.replace(/[\\*?[ ]/g, '\\$&')}`;
  return `${[...litter, ...dependencies.map(exactly)].join('\n')}\n`;
}

/** Makes the folder `repository`, whose one commit holds the files of `tree`. Nothing of the user's reaches git. */
export async function commitFolder(
  tree: string,
  repository: string,
  view: GitView,
  toolchain: Toolchain,
): Promise<void> {
  const env = {
    PATH: toolchain.searchPath.join(':'),
    GIT_DIR: repository,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_DATE: COMMIT_TIME,
    GIT_COMMITTER_DATE: COMMIT_TIME,
  };
  const git = (...words: string[]): Promise<unknown> =>
    promisify(execFile)('git', words, { cwd: tree, env }).catch((error: unknown) => {
      throw new TrvsError('SANDBOX_GIT_FAILED', `git could not commit the subject: ${messageOf(error)}`);
    });
  await git('init', '--quiet', '--template=', '--initial-branch=main');
  fs.appendFileSync(`${repository}/config`, `${CONFIG}[core]\n\tbare = false\n`);
  fs.mkdirSync(`${repository}/info`);
  fs.writeFileSync(`${repository}/info/attributes`, ATTRIBUTES);
  fs.writeFileSync(`${repository}/info/exclude`, exclusions(view));
  const left = view.dependencies.map((folder) => `:(exclude,literal)${folder}`);
  // Files above the threshold go straight into one pack, instead of one object file each.
  await git(
    '-c',
    'core.bigFileThreshold=1',
    '-c',
    'pack.compression=1',
    'add',
    '--force',
    '--all',
    '--',
    ...left,
  );
  await git('commit', '--quiet', '--allow-empty', '--message', 'The repository as the task gives it');
}

function giveTo(folder: string, owner: number): void {
  for (const name of ['', ...fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })])
    fs.chownSync(`${folder}/${name}`, owner, owner);
}

/** A layer that holds only `.git`, with its index ready. It is built once for each subject, and cached. */
export function gitLayer(
  cache: LayerCache,
  view: GitView,
  toolchain: Toolchain,
  owner: Owner,
): Promise<Unpacked> {
  const name = `git-${sha256(canonicalJson([view.committed.id, exclusions(view), CONFIG, ATTRIBUTES]))}`;
  return cache.derive(name, view.committed, async (tree, staged) => {
    await commitFolder(tree, `${staged}/.git`, view, toolchain);
    if (owner !== undefined) giveTo(staged, owner);
  });
}
