// What runs before a task's tests: as its author gave it, or else as its ecosystems would have it.
import type { Stages, TestSetup } from '../ecosystems/ecosystem.js';
import { ECOSYSTEMS } from '../ecosystems/registry.js';
import { visibleTree } from '../task/task.js';
import { applyPatch } from '../tree/patch/apply.js';
import type { TaskSpec } from './spec.js';

export function stagesOf({ stages, solution, trees }: TaskSpec, tests: TestSetup): Stages {
  const fixed = (): string[] => {
    const outcome = applyPatch(solution, visibleTree(trees));
    return outcome.applied ? outcome.changes.map(({ path }) => path) : [];
  };
  const usual = ECOSYSTEMS.flatMap((ecosystem) => ecosystem.stages?.(tests, fixed) ?? []);
  const setup = stages.setup ?? usual.flatMap((one) => one.setup ?? []);
  // The usual caches would leave out what an author's own set-up writes.
  const usualCaches = stages.setup?.length ? [] : usual.flatMap((one) => one.caches ?? []);
  return {
    setup,
    caches: stages.caches ?? [...new Set(usualCaches)],
    build: stages.build ?? usual.flatMap((one) => one.build ?? []),
  };
}
