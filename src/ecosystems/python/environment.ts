import fs from 'node:fs';
import path from 'node:path';
import type { Toolchain } from '../../toolchain/toolchain.js';
import type { TreeView } from '../../tree/files.js';
import type { TestSetup, Variables } from '../ecosystem.js';
import { editableInstallsOf } from './installs.js';

const IN_ANY_PROJECT = /^(setup\.py|conftest\.py|tests?|docs?|scripts|examples)$/;

function holdsSameModules(hostFolder: string, subject: TreeView, root: string): boolean {
  const names = fs.existsSync(hostFolder) ? fs.readdirSync(hostFolder) : [];
  return names
    .filter((name) => /^\w+(\.py)?$/.test(name) && !IN_ANY_PROJECT.test(name))
    .map((name) => path.posix.join(root, name))
    .some((name) => (name.endsWith('.py') ? subject.modeOf(name) : subject.countUnder(name) > 0));
}

/** Where in the subject a project's import root lies. The project may be one folder of a larger repository. */
function placeOfRoot(project: string, root: string, subject: TreeView): string | undefined {
  if (!fs.existsSync(project)) return root;
  const names = project.split('/').filter(Boolean);
  return [...names.map((_, index) => path.posix.join(...names.slice(index), root)), root].find((place) =>
    holdsSameModules(path.join(project, root), subject, place),
  );
}

/** An editable install of the subject points at a host checkout. It has to resolve to the workspace instead. */
export function environment(
  { env, subject }: TestSetup,
  { hints, image }: Toolchain,
): { env: Variables; privateFolders: string[] } {
  const installs = (image ? [] : hints)
    .flatMap(editableInstallsOf)
    .map(({ project, importRoots }) => ({
      project,
      roots: importRoots.flatMap((root) => placeOfRoot(project, root, subject) ?? []),
    }))
    .filter(({ roots }) => roots.length > 0);
  const roots = installs
    .flatMap((install) => install.roots)
    .map((root) => path.posix.join('{workspace}', root));
  const PYTHONPATH = [...new Set([...(env.PYTHONPATH?.split(':') ?? []), ...roots])].join(':');
  return {
    // The order of a set must not decide a reward.
    env: { PYTHONHASHSEED: '0', ...env, ...(PYTHONPATH && { PYTHONPATH }) },
    privateFolders: installs.map(({ project }) => project),
  };
}
