import * as z from 'zod';
import { SUBSTRATE_PROFILES } from '../../package/format.js';
import { findingSchema } from '../../scoring/candidate.js';
import { SESSION_RUNNER, sessionRun } from '../../scoring/transcript.js';
import { agentWorkspaceSpec } from '../agent-workspace.js';
import type { Substrate, Tool } from '../substrate.js';
import { inputSchemaOf } from '../tool-input.js';
import { budgetOf, interactivePrompt } from './prompt.js';
import { STEP_TOOLS, WorkspaceSession } from './session.js';
import { readArguments } from './tool.js';

const submitSchema = z.strictObject({
  finding: findingSchema.optional().describe('What was wrong, with quotes of the unpatched files.'),
});

const submit: Tool = {
  name: 'submit',
  description:
    'Submit the repository as it stands, with a finding if the task asks for one. It is scored once, and the episode ends.',
  input_schema: inputSchemaOf(submitSchema),
  read: (input) => ({
    kind: 'finalize',
    run: sessionRun(readArguments(submitSchema, input).finding ?? null),
  }),
};

/** `steps` takes the place of the default budget's, and can only lower one that a task seals. */
export function interactive(steps?: number): Substrate {
  return {
    profile: SUBSTRATE_PROFILES.interactive,
    runner: SESSION_RUNNER,
    tools: [...STEP_TOOLS, submit],
    prompt: (task) => interactivePrompt(task, budgetOf(task, steps)),
    async warmUp(task, toolchain, sandbox) {
      (await sandbox.open(agentWorkspaceSpec(task, toolchain))).release();
    },
    open: (task, toolchain, sandbox) => new WorkspaceSession(task, budgetOf(task, steps), toolchain, sandbox),
  };
}
