import { plural } from '../../core/text.js';
import { type Budget, DEFAULT_BUDGET } from '../../task/document.js';
import { weighsFindings } from '../../task/rubric.js';
import type { Task } from '../../task/task.js';
import { briefOf, EXAMPLE_FINDING, fenced } from '../brief.js';

export function budgetOf({ document: { budget } }: Task, steps?: number): Budget {
  if (!budget) return { ...DEFAULT_BUDGET, steps: steps ?? DEFAULT_BUDGET.steps };
  return { ...budget, steps: Math.min(budget.steps, steps ?? budget.steps) };
}

export function interactivePrompt(task: Task, { steps, time, step_timeout }: Budget): string {
  const example = fenced(JSON.stringify({ finding: EXAMPLE_FINDING }, null, 2), 'json');
  const how = [
    'Work on the repository with `bash`, `read_file`, `write_file` and `edit_file`. There is no network. `git diff` shows your changes.',
    `You have ${plural(steps, 'step')}, whose commands may run for ${step_timeout} s each and ${time} s in all. When that is spent, the repository is scored as it stands.`,
    weighsFindings(task.document.rubric)
      ? `When you are done, call \`submit\` once, with arguments like these:\n\n${example}`
      : 'When you are done, call `submit` once.',
  ];
  return `${briefOf(task)}\n\n# Answer\n\n${how.join('\n\n')}\n`;
}
