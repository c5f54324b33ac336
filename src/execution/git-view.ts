// The repository that an agent finds in its workspace: one commit of the subject, and no history.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { messageOf, TrvsError } from '../core/errors.js';
import { canonicalJson, sha256 } from '../core/ids.js';
import { pathFolders } from '../toolchain/host/programs.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import type { CachedFolder, CacheFolders } from '../tree/cache/folders.js';
import type { UnpackedTree } from '../tree/cache/tree-cache.js';
import { isWithin } from '../tree/files.js';
import { type FolderWriter, listFolder } from '../tree/folder.js';
import type { Snapshot } from '../tree/snapshot.js';
import type { GitView } from './workspace.js';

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

type Git = (words: string[], input?: Iterable<string | Buffer>, tree?: string) => Promise<void>;

/** Makes an empty repository, and gives the way to run git on it. Nothing of the user's reaches git. */
async function newRepository(repository: string, toolchain: Toolchain): Promise<Git> {
  const env = {
    // This git runs on the host.
    PATH: (toolchain.image ? pathFolders() : toolchain.searchPath).join(':'),
    GIT_DIR: repository,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_DATE: COMMIT_TIME,
    GIT_COMMITTER_DATE: COMMIT_TIME,
  };
  const git: Git = async (words, input = [], tree = '/') => {
    const running = promisify(execFile)('git', words, { cwd: tree, env });
    // Where git fails, its own complaint says more than the broken pipe does.
    const [fed] = await Promise.allSettled([
      pipeline(Readable.from(input), running.child.stdin as NodeJS.WritableStream),
      running,
    ]);
    await running.catch((error: unknown) => {
      throw new TrvsError('SANDBOX_GIT_FAILED', `git could not commit the subject: ${messageOf(error)}`);
    });
    if (fed.status === 'rejected' && fed.reason instanceof TrvsError) throw fed.reason;
  };
  await git(['init', '--quiet', '--template=', '--initial-branch=main']);
  fs.appendFileSync(`${repository}/config`, `${CONFIG}[core]\n\tbare = false\n`);
  fs.mkdirSync(`${repository}/info`);
  fs.writeFileSync(`${repository}/info/attributes`, ATTRIBUTES);
  return git;
}

/** Writes a tree's files to one pack. */
function storeObjects(git: Git, tree: Snapshot): Promise<void> {
  function* blobs(): Generator<string | Buffer> {
    for (const [, { bytes }] of tree.contents()) yield* [`blob\ndata ${bytes.length}\n`, bytes];
  }
  const settings = ['-c', 'fastimport.unpackLimit=0', '-c', 'pack.compression=1'];
  return git([...settings, 'fast-import', '--quiet', '--depth=0'], blobs());
}

/** Makes a repository whose one commit is the view. Each file is indexed from the first folder that has it. */
async function commit(
  repository: string,
  view: GitView,
  folders: string[],
  toolchain: Toolchain,
): Promise<void> {
  const git = await newRepository(repository, toolchain);
  await storeObjects(git, view.committed);
  fs.writeFileSync(`${repository}/info/exclude`, exclusions(view));
  const isDependency = (file: string): boolean => view.dependencies.some((folder) => isWithin(file, folder));
  const left = new Set([...view.committed.paths()].filter((file) => !isDependency(file)));
  for (const folder of folders) {
    const here = listFolder(folder).filter((file) => left.delete(file));
    await git(
      ['update-index', '--add', '--info-only', '-z', '--stdin'],
      [here.map((file) => `${file}\0`).join('')],
      folder,
    );
  }
  // An empty folder stands in for the files, which git would only look at again.
  const message = 'The repository as the task gives it';
  await git(['commit', '--quiet', '--allow-empty', '--message', message], [], `${repository}/refs/tags`);
  await git(['repack', '-d', '-n', '--quiet', '--window=0']);
}

/** Gives a folder that holds a view's files a `.git`. */
export function commitFolder(folder: string, view: GitView, toolchain: Toolchain): Promise<void> {
  return commit(`${folder}/.git`, view, [folder], toolchain);
}

function giveTo(folder: string, owner: number | undefined): void {
  if (owner === undefined) return;
  for (const name of ['', ...fs.readdirSync(folder, { recursive: true, encoding: 'utf8' })])
    fs.chownSync(`${folder}/${name}`, owner, owner);
}

/** Folders that hold only `.git`, with its index ready. They are not checked again, so no verdict may rest on them. */
export class RepositoryCache {
  constructor(private readonly cache: CacheFolders) {}

  async folderFor(view: GitView, unpacked: UnpackedTree, toolchain: Toolchain): Promise<CachedFolder> {
    const name = `repository-${sha256(canonicalJson([view.committed.id, exclusions(view), CONFIG, ATTRIBUTES]))}`;
    const fill = async ({ root }: FolderWriter): Promise<void> => {
      const repository = `${root}/files/.git`;
      const folders = unpacked.folders.map(({ content }) => content);
      await commit(repository, view, folders, toolchain);
      giveTo(repository, this.cache.owner);
    };
    const made = await this.cache.findOrMake(name, () => this.cache.make(name, fill));
    if (made) return made;
    throw new TrvsError('SANDBOX_LAYER_LOST', 'The cache was cleared while a repository was made.');
  }
}
