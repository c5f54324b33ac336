import { weighsFindings } from '../task/rubric.js';
import type { Task } from '../task/task.js';
import { briefOf, EXAMPLE_FINDING, EXAMPLE_PATCH, fenced, SOURCE_BUDGET } from './brief.js';

/** Asks for the answer as text, and so names no tool. */
export function diffPrompt(task: Task, sourceBudget = SOURCE_BUDGET): string {
  const how = [
    'Reply with your fix as one unified diff, in a fenced block like this:',
    fenced(EXAMPLE_PATCH.trimEnd(), 'diff'),
  ];
  if (weighsFindings(task.document.rubric))
    how.push(
      'Then give your finding, in a block like this:',
      fenced(JSON.stringify(EXAMPLE_FINDING, null, 2), 'json'),
    );
  return `${briefOf(task, sourceBudget)}\n\n# Answer\n\n${how.join('\n\n')}\n`;
}
