import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { codeOf, messageOf } from '../core/errors.js';
import { GiB, MiB } from '../core/sizes.js';
import { resolveToolchain } from '../toolchain/host/resolve.js';
import { storeLayer } from '../tree/layer.js';
import { remedyForNamespaces, sandboxUnavailable } from './bubblewrap/host.js';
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
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'trvs-'));
  try {
    fs.mkdirSync(`${folder}/empty`);
    const { layer } = await storeLayer(`${folder}/empty`, folder);
    const workspace = await sandbox.open({
      layers: [layer],
      changes: [],
      toolchain: resolveToolchain([], []),
      limits: DEFAULT_LIMITS,
    });
    const outcome = await workspace.run({ run: ['/bin/sh', '-c', ': >written'], timeout: 60 });
    workspace.release();
    if (outcome.exitCode !== 0)
      throw sandboxUnavailable(`A trial command failed: ${outcome.stderr}.`, remedyForNamespaces());
  } catch (error) {
    await sandbox.close();
    throw codeOf(error) === 'SANDBOX_FAILED'
      ? sandboxUnavailable(messageOf(error), remedyForNamespaces())
      : error;
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

/** A sandbox that has been seen to work here. `secrets` are host folders that it never shows. */
export async function openSandbox(
  kind: SandboxKind = 'bubblewrap',
  secrets: string[] = [],
): Promise<Sandbox> {
  if (kind === 'none') return new NoSandbox();
  const sandbox = new BubblewrapSandbox(secrets);
  await tryOut(sandbox);
  return sandbox;
}

/** A sandbox that is tried only when something has to run in it. */
export function lazySandbox(kind: SandboxKind = 'bubblewrap', secrets: string[] = []): Sandbox {
  let opening: Promise<Sandbox> | undefined;
  return {
    kind,
    async open(spec) {
      opening ??= openSandbox(kind, secrets);
      return (await opening).open(spec);
    },
    close: async () => (await opening?.catch(() => undefined))?.close(),
  };
}
