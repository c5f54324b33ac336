import { scryptSync } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { sha256 } from '../../core/ids.js';
import { MiB } from '../../core/sizes.js';
import { PLACES } from '../../execution/bubblewrap/layout.js';
import { resolveToolchain, SYSTEM_FOLDERS, type Toolchain } from '../../execution/toolchain.js';
import type { Task } from '../../scoring/task.js';
import { isWithin, pathProblem } from '../../tree/files.js';
import { AgentCommand } from './command.js';
import { guardedFolderOf, survey } from './guarded.js';
import { isFile } from './imports.js';
import { AgentVariables } from './secrets.js';

const DEFAULT_TIMEOUT_SECONDS = 3600;
const INSTALLATION_SEARCH_DEPTH = 2;
const MAX_HASHED_BYTES = 8 * MiB;
// A mounted folder's other files, such as logs and state, change without making it another agent.
const BEHAVIOUR_FILE = /\.([cm]?[jt]s|py|sh|bash|rb|pl|php|ya?ml|toml|md|j2|jinja2?|patch|diff)$/;

export interface AgentOptions {
  /** The command line. Relative paths count from the current folder. */
  agent: string[];
  /** Seconds; an hour by default. */
  agentTimeout?: number;
  agentNetwork?: boolean;
  /** `NAME`, to pass on a secret of this environment, or `NAME=VALUE`. */
  agentEnv?: string[];
  /** More host files and folders that the agent may read. */
  agentMount?: string[];
  sandbox?: string;
}

/** An agent that has been found on this host. Only the local runner holds one. */
export interface Agent {
  run: string[];
  env: Record<string, string>;
  variables: AgentVariables;
  toolchain: Toolchain;
  mounts: string[];
  /** Folders under its mounts that have to be masked. */
  guarded: string[];
  withheld: string[];
  network: boolean;
  timeout: number;
  /** Changes with the command, its files and its settings, and gives none of them away. */
  digest(): string;
}

function checkedMount(given: string): string {
  const mount = path.resolve(given);
  if (!fs.existsSync(mount))
    throw new TrvsError('AGENT_MOUNT_INVALID', `--agent-mount ${given} does not exist.`, { path: given });
  const guarded = guardedFolderOf(mount);
  if (!guarded) return mount;
  const message = `--agent-mount ${given} would show part of ${guarded}, which holds hidden tests or solutions. Copy what the agent needs to another folder.`;
  throw new TrvsError('AGENT_MOUNT_INVALID', message, { path: given });
}

/** The sandbox shows a host path at the same place, and some places are the sandbox's own. */
function assertPlaceIsFree(mount: string): void {
  const own = [PLACES.workspace, PLACES.exchange, '/proc', '/dev'];
  const taken =
    own.find((place) => isWithin(mount, place)) ??
    ['/', '/etc', '/run', PLACES.temporary].find((place) => place === mount);
  if (!taken) return;
  const message = `${mount} cannot be shown to the agent, because the sandbox has its own ${taken}. Move it, or name a folder further down.`;
  throw new TrvsError('AGENT_MOUNT_INVALID', message, { path: mount });
}

function fingerprint(file: string): string {
  const { size, mtimeMs } = fs.statSync(file);
  return `${file} ${size > MAX_HASHED_BYTES ? `${size} ${mtimeMs}` : sha256(fs.readFileSync(file))}`;
}

function workspaceLookup(tasks: Task[]): (file: string) => boolean {
  return (file) => {
    const name = path.normalize(file.replace(/^(\{workspace\}|\/workspace)\//, ''));
    return !pathProblem(name) && tasks.some((task) => task.visibleTree().modeOf(name) !== undefined);
  };
}

/** Finds all that an agent needs, or throws what is missing. It runs nothing of the agent's. */
export function findAgent(options: AgentOptions, tasks: Task[]): Agent {
  const variables = new AgentVariables(options.agentEnv ?? []);
  const command = new AgentCommand(options.agent, workspaceLookup(tasks));
  const isSystem = (file: string): boolean => SYSTEM_FOLDERS.some((folder) => isWithin(file, folder));
  const programs = [...command.programs];
  const toolchain = resolveToolchain(
    programs.map((program) => [path.basename(program)]),
    programs,
  );
  const named = [...new Set([...command.files, ...(options.agentMount ?? []).map(checkedMount)])];
  const mounts = named.filter((mount) => !isSystem(mount));
  if (options.sandbox !== 'none') [...mounts, ...toolchain.mounts].forEach(assertPlaceIsFree);
  const folders = named
    .filter((mount) => path.basename(mount) !== 'node_modules')
    .map((mount) => survey(mount));
  const installations = toolchain.mounts.map((mount) => survey(mount, INSTALLATION_SEARCH_DEPTH));
  const settings = {
    run: command.run,
    env: { ...command.env, ...variables.values },
    mounts,
    network: options.agentNetwork ?? false,
    timeout: options.agentTimeout ?? DEFAULT_TIMEOUT_SECONDS,
  };
  const digest = (): string => {
    const inFolders = folders.flatMap(({ files }) => files).filter((file) => BEHAVIOUR_FILE.test(file));
    const files = [...programs, ...named.filter(isFile), ...inFolders].sort().map(fingerprint);
    // Slow, so that the digest is no quick test of guesses at a secret.
    return scryptSync(JSON.stringify([settings, files]), 'trvs agent', 32).toString('hex');
  };
  const guarded = [...folders, ...installations].flatMap((found) => found.guarded);
  return { ...settings, variables, toolchain, guarded, withheld: [...command.withheld], digest };
}
