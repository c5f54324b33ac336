// The standard's clients drop null from a tool's schema, so a model has no way to send a null finding.
import type { Kernel } from '../../kernel/kernel.js';
import type { ToolDescription } from '../../kernel/substrate.js';
import { weighsFindings } from '../../task/rubric.js';

export function toolsOf(kernel: Kernel): ToolDescription[] {
  return kernel.tools().map((tool) => {
    const required = (tool.input_schema.required as string[] | undefined)?.filter((key) => key !== 'finding');
    return required ? { ...tool, input_schema: { ...tool.input_schema, required } } : tool;
  });
}

function isBlank(value: unknown): boolean {
  return !value || (Array.isArray(value) && value.length === 0);
}

/** Reads a finding that is left out or empty as null, where the rubric weighs none. */
export function withFindingFilledIn(kernel: Kernel, taskId: string, tool: string, input: unknown): unknown {
  const isSubmission =
    tool === kernel.tools().at(-1)?.name && input instanceof Object && !Array.isArray(input);
  if (!isSubmission || weighsFindings(kernel.task(taskId).document.rubric)) return input;
  const { finding } = input as { finding?: unknown };
  const isEmpty = finding instanceof Object ? Object.values(finding).every(isBlank) : isBlank(finding);
  return isEmpty ? { ...input, finding: null } : input;
}
