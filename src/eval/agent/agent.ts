import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { host } from '../../ecosystems/registry.js';
import { inWorkspace } from '../../ecosystems/runner-words.js';
import type { Endpoint } from '../../execution/private-network.js';
import type { SandboxKind } from '../../execution/workspace.js';
import { type Task, visibleTree } from '../../task/task.js';
import { isSystem } from '../../toolchain/host/installation.js';
import { findProgram } from '../../toolchain/host/programs.js';
import type { Toolchain } from '../../toolchain/toolchain.js';
import { pathProblem } from '../../tree/files.js';
import { isFile } from '../../tree/folder.js';
import { AgentCommand, type TaskSide } from './command.js';
import { behaviourFiles, digestOf } from './digest.js';
import { endpointsOf } from './endpoints.js';
import { guardedFolderOf, holdsInstalledPackages, survey } from './guarded.js';
import { assertPlaceIsFree, relocator } from './places.js';
import { AgentVariables } from './secrets.js';

export const DEFAULT_AGENT_SECONDS = 3600;
const INSTALLATION_SEARCH_DEPTH = 2;

export interface AgentOptions {
  /** The command line. Relative paths count from the current folder. */
  agent?: string[];
  /** Seconds; an hour by default. */
  agentTimeout?: number;
  agentNetwork?: boolean;
  /** `HOST:PORT`s or URLs that the agent may reach. */
  agentEndpoint?: string[];
  /** `NAME`, to pass on a secret of this environment, or `NAME=VALUE`. */
  agentEnv?: string[];
  /** More host files and folders that the agent may read. */
  agentMount?: string[];
  sandbox?: SandboxKind;
}

/** An agent that has been found on this host. Only the local runner holds one. */
export interface Agent {
  run: string[];
  /** Folders to put first in some variables. */
  modulePaths: Record<string, string[]>;
  variables: AgentVariables;
  searchPath: string[];
  mounts: string[];
  /** Folders under its mounts that have to be masked. */
  guarded: string[];
  withheld: string[];
  network: boolean;
  endpoints: Endpoint[];
  timeout: number;
  /** Changes with the command, its files and its settings, and gives none of them away. */
  digest(): string;
}

export interface AgentTask {
  task: Task;
  toolchain: Toolchain;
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

function taskSideOf(tasks: AgentTask[]): TaskSide {
  return {
    hasFile(file) {
      const name = inWorkspace('', file);
      return !pathProblem(name) && tasks.some(({ task }) => visibleTree(task).modeOf(name) !== undefined);
    },
    hasProgram: (name) =>
      tasks.every(({ toolchain }) => toolchain.image || findProgram(name, toolchain.searchPath)),
  };
}

/** Finds all that an agent needs, or throws what is missing. It runs nothing of the agent's. */
export function findAgent(options: AgentOptions, tasks: AgentTask[]): Agent {
  const variables = new AgentVariables(options.agentEnv ?? []);
  const command = new AgentCommand(options.agent ?? [], taskSideOf(tasks));
  const programs = [...command.programs];
  const toolchain = host.toolchain(
    programs.map((program) => path.basename(program)),
    programs,
  );
  const named = [...command.files, ...(options.agentMount ?? []).map(checkedMount)];
  const isSandboxed = options.sandbox !== 'none';
  const endpoints = endpointsOf(options.agentEndpoint ?? []);
  if (endpoints.length > 0 && (options.agentNetwork || !isSandboxed)) {
    const message =
      '--agent-endpoint cannot hold an agent that --agent-network or --sandbox none gives every address. Leave one out.';
    throw new TrvsError('USAGE_INVALID', message);
  }
  const relocate = relocator(
    isSandboxed ? [...command.files, ...Object.values(command.modulePaths).flat()] : [],
  );
  const mounts = [...new Set([...toolchain.mounts, ...named])]
    .filter((mount) => !isSystem(mount))
    .map((mount) => (command.files.has(mount) ? relocate(mount) : mount));
  if (isSandboxed) mounts.forEach(assertPlaceIsFree);

  const folders = named
    .filter((mount) => !holdsInstalledPackages(mount))
    .map((mount) => ({ mount, ...survey(mount) }));
  // System folders are always in sight, and a container may keep its project in one, such as /usr/src/app.
  const installations = [...toolchain.mounts, ...[process.cwd()].filter(isSystem)].map((mount) =>
    survey(mount, INSTALLATION_SEARCH_DEPTH),
  );
  const mounted = folders.flatMap(({ mount, files }) => behaviourFiles(mount, files));
  const settings = {
    run: command.run.map(relocate),
    modulePaths: Object.fromEntries(
      Object.entries(command.modulePaths).map(([name, folders]) => [name, folders.map(relocate)]),
    ),
    mounts,
    network: options.agentNetwork ?? false,
    endpoints,
    timeout: options.agentTimeout ?? DEFAULT_AGENT_SECONDS,
  };
  return {
    ...settings,
    variables,
    searchPath: toolchain.searchPath,
    guarded: [...folders, ...installations].flatMap((found) => found.guarded),
    withheld: [...command.withheld],
    digest: () => digestOf([settings, variables.values], [...programs, ...named.filter(isFile), ...mounted]),
  };
}
