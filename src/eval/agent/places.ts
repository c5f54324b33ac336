// The sandbox shows a host path at the same place, and some places are the sandbox's own.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf, TrvsError } from '../../core/errors.js';
import { userFolder } from '../../core/locations.js';
import { PLACES } from '../../execution/bubblewrap/layout.js';
import { isWithin } from '../../tree/files.js';

const OWN_TREES = [PLACES.workspace, PLACES.inputs, PLACES.exchange, '/proc', '/dev'];
const OWN_FOLDERS = ['/', '/etc', '/run', PLACES.temporary];

export function assertPlaceIsFree(mount: string): void {
  const taken =
    OWN_TREES.find((place) => isWithin(mount, place)) ?? OWN_FOLDERS.find((place) => place === mount);
  if (!taken) return;
  const message = `${mount} cannot be shown to the agent, because the sandbox has its own ${taken}. Give a folder elsewhere.`;
  throw new TrvsError('AGENT_MOUNT_INVALID', message, { path: mount });
}

/** Another path to the host's /workspace, which is where many containers keep a project. */
function hostWorkspaceLink(): string {
  const link = path.join(userFolder('STATE'), 'host-workspace');
  fs.mkdirSync(path.dirname(link), { recursive: true });
  try {
    fs.symlinkSync(PLACES.workspace, link);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  return link;
}

/** Rewrites mentions of those of the agent's files that the task's workspace would cover. */
export function relocator(files: Iterable<string>): (text: string) => string {
  const covered = [...files].filter((file) => isWithin(file, PLACES.workspace));
  if (covered.length === 0) return (text) => text;
  const link = hostWorkspaceLink();
  const moved = (file: string): string => link + file.slice(PLACES.workspace.length);
  return (text) => covered.reduce((rest, file) => rest.replaceAll(file, () => moved(file)), text);
}
