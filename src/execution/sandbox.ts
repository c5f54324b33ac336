import { codeOf, messageOf } from '../core/errors.js';
import { GiB, MiB } from '../core/sizes.js';
import { Host } from '../toolchain/host/host.js';
import { NO_FILES } from '../tree/snapshot.js';
import { sandboxUnavailable } from './bubblewrap/host.js';
import { hostSigns, remedyFor } from './bubblewrap/remedies.js';
import { BubblewrapSandbox } from './bubblewrap/sandbox.js';
import { NoSandbox } from './unsandboxed.js';
import type { Sandbox, SandboxKind, SandboxLimits } from './workspace.js';

export const DEFAULT_LIMITS: SandboxLimits = {
  memory: 4 * GiB,
  processes: 2048,
  output: 32 * MiB,
  disk: GiB,
};

/** Runs one command for real, since only that shows whether this host allows every step. */
async function tryOut(sandbox: Sandbox): Promise<void> {
  try {
    const workspace = await sandbox.open({
      trees: [NO_FILES],
      changes: [],
      toolchain: new Host([]).toolchain([], []),
      limits: DEFAULT_LIMITS,
    });
    const outcome = await workspace.run({ run: ['/bin/sh', '-c', ': >written'], timeout: 60 });
    workspace.release();
    if (outcome.exitCode !== 0)
      throw sandboxUnavailable(`A trial command failed: ${outcome.stderr}.`, remedyFor(hostSigns()));
  } catch (error) {
    await sandbox.close();
    throw codeOf(error) === 'SANDBOX_FAILED'
      ? sandboxUnavailable(messageOf(error), remedyFor(hostSigns()))
      : error;
  }
}

/** A sandbox that has been seen to work here. It never shows `privateFolders`. */
export async function openSandbox(
  kind: SandboxKind = 'bubblewrap',
  privateFolders: string[] = [],
): Promise<Sandbox> {
  if (kind === 'none') return new NoSandbox(privateFolders);
  const sandbox = new BubblewrapSandbox(privateFolders);
  await tryOut(sandbox);
  return sandbox;
}

/** A sandbox that is tried only when something has to run in it. */
export function lazySandbox(kind: SandboxKind = 'bubblewrap', privateFolders: string[] = []): Sandbox {
  let opening: Promise<Sandbox> | undefined;
  return {
    kind,
    privateFolders,
    async open(spec) {
      opening ??= openSandbox(kind, privateFolders);
      return (await opening).open(spec);
    },
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}
