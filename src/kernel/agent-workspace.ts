import type { WorkspaceSpec } from '../execution/workspace.js';
import { type Task, visibleTrees } from '../task/task.js';
import type { Toolchain } from '../toolchain/toolchain.js';

/** What an agent works in: the subject and its dependencies under one git commit, and no hidden file. */
export function agentWorkspaceSpec(task: Task, toolchain: Toolchain): WorkspaceSpec {
  const { dependency_paths, litter, limits } = task.document;
  return {
    trees: visibleTrees(task),
    changes: [],
    toolchain: toolchain.withPrograms(['bash', 'git']),
    limits,
    git: { committed: task.subject, dependencies: dependency_paths, litter },
  };
}
