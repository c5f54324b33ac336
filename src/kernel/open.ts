import { admit } from '../environment/admission.js';
import { openPackage, type Package } from '../environment/package.js';
import { LocalPool } from '../execution/executor.js';
import { openSandbox } from '../execution/sandbox.js';
import type { SandboxKind } from '../execution/workspace.js';
import { Kernel } from './kernel.js';

export interface KernelOptions {
  /** `all` by default. */
  split?: string;
  /** How many test runs at a time; by default the number of cores. */
  jobs?: number;
  sandbox?: SandboxKind;
  /** More host folders to keep out of the sandbox's sight, such as the output folder. */
  secrets?: string[];
  /** Called while solutions are rerun on a toolchain that the package was not proved on. */
  onAdmission?(done: number, total: number): void;
}

/** Verifies a package, resolves the split, tries the sandbox and admits the tasks. End it with `shutDown`. */
export async function openKernel(given: string | Package, options: KernelOptions = {}): Promise<Kernel> {
  const opened = typeof given === 'string' ? await openPackage(given) : given;
  const entries = opened.split(options.split ?? 'all');
  const sandbox = await openSandbox(options.sandbox, [...opened.secrets, ...(options.secrets ?? [])]);
  const executor = new LocalPool(sandbox, options.jobs);
  try {
    const kernel = new Kernel({ package: opened, entries, executor, sandbox: async () => sandbox });
    await admit(opened, entries, executor, options.onAdmission);
    return kernel;
  } catch (error) {
    await executor.close();
    throw error;
  }
}
