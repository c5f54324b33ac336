// A package's part in a queue: what a front and its workers must agree on, and what a worker supplies itself.
import { codeOf, TrvsError } from '../core/errors.js';
import { sha256 } from '../core/ids.js';
import { trvsVersion } from '../core/locations.js';
import type { Profile } from '../execution/queue/profile.js';
import type { LocalTask } from '../execution/queue/worker.js';
import type { SandboxKind } from '../execution/workspace.js';
import { toolchainHere } from '../package/admission.js';
import type { Inventory, TaskEntry } from '../package/format.js';
import { Package } from '../package/read.js';
import { verifyPatch } from '../scoring/verifiers/patch.js';
import { Task } from '../task/task.js';
import type { Toolchain } from '../toolchain/host/resolve.js';
import type { Kernel } from './kernel.js';

const MAX_LISTED_VALUES = 3;

type Proof = Inventory['toolchains'][number];

function toolchainProved({ programs, hints, facts }: Proof): Toolchain {
  return { programs, hints, facts, mounts: [], searchPath: [] };
}

function toolchainHereOrProved(proof: Proof): Toolchain {
  try {
    return toolchainHere(proof);
  } catch (error) {
    if (codeOf(error) !== 'TOOLCHAIN_MISSING') throw error;
    return toolchainProved(proof);
  }
}

/** A package may have a thousand toolchains, and a profile goes out with every heartbeat. */
function summarize(values: string[]): string {
  const distinct = [...new Set(values)].sort();
  if (distinct.length <= MAX_LISTED_VALUES) return distinct.join(' and ');
  return `${distinct.length} kinds, digest ${sha256(distinct.join('\n')).slice(0, 16)}`;
}

function profileOf({ bundle }: Package, toolchains: Toolchain[], sandbox: SandboxKind): Profile {
  const names = new Set(toolchains.flatMap(({ facts }) => Object.keys(facts)));
  const facts = [...names].map((name) => [
    name,
    summarize(toolchains.flatMap((one) => one.facts[name] ?? [])),
  ]);
  return { trvs: trvsVersion(), package: bundle.bundle_id, sandbox, ...Object.fromEntries(facts) };
}

class RemoteTask extends Task {
  constructor(
    { document, place }: Task,
    private readonly remote: Toolchain,
  ) {
    super(document, place);
  }

  override toolchain(): Toolchain {
    return this.remote;
  }
}

/**
 * A package whose tests run on workers. They must have this host's toolchain, so that an episode is the one that
 * a local run gives; or the one that the package was proved on, when `proved` or where a program is missing here.
 */
export class FrontPackage extends Package {
  private readonly toolchains: Toolchain[];
  private readonly toolchainOf = new Map<string, Toolchain>();
  private readonly remoteTasks = new Map<string, Task>();

  constructor({ folder, bundle, inventory }: Package, proved: boolean) {
    super(folder, bundle, inventory);
    this.toolchains = inventory.toolchains.map((proof) => {
      const chosen = proved ? toolchainProved(proof) : toolchainHereOrProved(proof);
      for (const id of proof.tasks) this.toolchainOf.set(id, chosen);
      return chosen;
    });
  }

  assertToolchainsAreHere(): void {
    const own = this.inventory.toolchains.map(toolchainHere);
    if (own.every((toolchain, index) => toolchain === this.toolchains[index])) return;
    throw new TrvsError(
      'USAGE_INVALID',
      "Interactive sessions use this host's toolchain. Leave out --proved-toolchain.",
    );
  }

  profile(sandbox: SandboxKind): Profile {
    return profileOf(this, this.toolchains, sandbox);
  }

  override task(entry: TaskEntry): Task {
    const { task_id: id } = entry;
    const task =
      this.remoteTasks.get(id) ?? new RemoteTask(super.task(entry), this.toolchainOf.get(id) as Toolchain);
    this.remoteTasks.set(id, task);
    return task;
  }
}

export function workerProfile(opened: Package, sandbox: SandboxKind): Profile {
  return profileOf(opened, opened.inventory.toolchains.map(toolchainHere), sandbox);
}

export function localTask(kernel: Kernel, id: string): LocalTask {
  const task = kernel.task(id);
  return {
    layers: task.layers,
    toolchain: task.toolchain(),
    limits: task.document.limits,
    solutionChanges: () => task.job(verifyPatch(task, kernel.solution(id)).kept, []).changes,
  };
}
