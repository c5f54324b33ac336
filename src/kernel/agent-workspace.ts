import type { WorkspaceSpec } from '../execution/workspace.js';
import type { Task } from '../task/task.js';
import { resolveToolchain, type Toolchain } from '../toolchain/host/resolve.js';
import { LITTER } from './workspace-patch.js';

/** The programs of the task's tests, with bash and git beside them. */
function agentToolchain(task: Task): Toolchain {
  return resolveToolchain([...task.commandLines, ['bash'], ['git']], task.toolchain().hints);
}

/** What an agent works in: the subject and its dependencies under one git commit, and no hidden file. */
export function agentWorkspaceSpec(task: Task): WorkspaceSpec {
  const { dependencies, limits } = task.document;
  return {
    layers: task.visibleLayers,
    changes: [],
    toolchain: agentToolchain(task),
    limits,
    git: { committed: task.subject, dependencies: dependencies.map(({ path }) => path), litter: LITTER },
  };
}
