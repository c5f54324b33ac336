import type { Kernel, KernelDescription } from '../kernel/kernel.js';
import { SUBMISSION_VERSION } from '../kernel/one-shot.js';
import type { ToolDescription } from '../kernel/substrate.js';

const PROFILE_VERSION = 'traaviis.ors-profile.v1';

export interface Profile extends KernelDescription {
  ors_profile_version: string;
  env_id: string;
  runner_profile: string;
  submission_version: string;
  interactive: boolean;
  tools: ToolDescription[];
}

/** What a server says of itself, in `/describe` and in its banner. */
export function profileOf(kernel: Kernel): Profile {
  const description = kernel.describe();
  return {
    ors_profile_version: PROFILE_VERSION,
    ...description,
    env_id: kernel.envId,
    runner_profile: kernel.runnerProfile,
    submission_version: SUBMISSION_VERSION,
    interactive: description.operations.step,
    tools: kernel.tools(),
  };
}
