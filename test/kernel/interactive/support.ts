import { afterAll } from 'vitest';
import { openKernel } from '../../../src/kernel/open.js';
import { packToy } from '../../support/environment.js';

const kernels = [];
afterAll(() => Promise.all(kernels.splice(0).map((kernel) => kernel.shutDown())));

export function packInteractive(description = {}) {
  return packToy({ mode: 'interactive', ...description });
}

export async function interactiveKernel(description, options) {
  const kernel = await openKernel(await packInteractive(description), options);
  kernels.push(kernel);
  return kernel;
}

/** A scripted agent in a new session. */
export function agentIn(kernel, task = 'toy') {
  const { sessionId } = kernel.start(task);
  const step = (tool, input) => kernel.step(sessionId, { tool, arguments: input });
  return {
    sessionId,
    step,
    bash: async (command) => (await step('bash', { command })).text,
    submit: (input = {}) => kernel.finalize(sessionId, kernel.readCall('submit', input).run),
  };
}

export const MEND = { path: 'answer.sh', old_string: 'answer=1', new_string: 'answer=2' };
