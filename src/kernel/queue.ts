// A package's part in a queue: what a front and its workers must agree on, and what a worker supplies itself.
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { sha256 } from '../core/ids.js';
import { trvsVersion } from '../core/locations.js';
import type { Order, OrderResult } from '../execution/queue/messages.js';
import type { Profile } from '../execution/queue/profile.js';
import type { SandboxKind } from '../execution/workspace.js';
import type { TaskEntry } from '../package/format.js';
import type { Package } from '../package/read.js';
import type { Examiner } from '../scoring/examiner.js';
import { hostFault } from '../scoring/verdict.js';
import type { Task } from '../task/task.js';
import { remoteToolchain, type Toolchain, toolchainDifferences } from '../toolchain/toolchain.js';
import type { Change } from '../tree/files.js';
import type { Kernel } from './kernel.js';

const MAX_LISTED_VALUES = 3;

function toolchainHereOrProved(opened: Package, entry: TaskEntry): Toolchain {
  try {
    return opened.toolchain(entry);
  } catch (error) {
    if (codeOf(error) !== 'TOOLCHAIN_MISSING') throw error;
    return remoteToolchain(opened.provedOn(entry));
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

/**
 * The toolchains that a front asks of its workers. They are this host's, so that an episode is the one that a local
 * run gives; or those that the package was proved on, when `proved` or where a program is missing here.
 */
export class FrontToolchains {
  private readonly chosen: Map<TaskEntry, Toolchain>;

  constructor(
    private readonly opened: Package,
    proved: boolean,
  ) {
    const choose = (entry: TaskEntry): Toolchain =>
      proved ? remoteToolchain(opened.provedOn(entry)) : toolchainHereOrProved(opened, entry);
    this.chosen = new Map(opened.bundle.tasks.map((entry) => [entry, choose(entry)]));
  }

  of(entry: TaskEntry): Toolchain {
    return this.chosen.get(entry) as Toolchain;
  }

  assertAreHere(): void {
    if ([...this.chosen].every(([entry, toolchain]) => toolchain === this.opened.toolchain(entry))) return;
    throw new TrvsError(
      'USAGE_INVALID',
      "Interactive sessions use this host's toolchain. Leave out --proved-toolchain.",
    );
  }

  profile(sandbox: SandboxKind): Profile {
    return profileOf(this.opened, [...this.chosen.values()], sandbox);
  }
}

export function workerProfile(opened: Package, sandbox: SandboxKind): Profile {
  return profileOf(
    opened,
    opened.bundle.tasks.map((entry) => opened.toolchain(entry)),
    sandbox,
  );
}

/** Has a task's checks run by whichever worker takes them. */
export function queueExaminer(
  queue: { run(order: Order): Promise<OrderResult> },
  task: Task,
  { facts }: Toolchain,
): Examiner {
  const ask = (check: Order['check']) => (changes: Change[]) =>
    queue
      .run({ taskId: task.id, check, facts, changes })
      .catch((error: unknown) => ({ verdict: hostFault(messageOf(error), codeOf(error)) }));
  return { tests: ask('tests'), engines: ask('engines') };
}

/** A worker's side of that. */
export async function carryOut(
  kernel: Kernel,
  { taskId, check, facts, changes }: Order,
): Promise<OrderResult> {
  const differences = toolchainDifferences(facts, kernel.toolchain(taskId).facts);
  if (differences.length > 0)
    throw new TrvsError('TOOLCHAIN_UNFIT', `It asks for another toolchain (${differences.join('; ')}).`);
  const { verdict, log } = await kernel.examiner(taskId)[check](changes);
  if (verdict.state === 'pass' || verdict.state === 'fail')
    return { verdict: { ...verdict, state: verdict.state }, log };
  throw new TrvsError('QUEUE_WORKER_FAILED', [verdict.reason, ...(verdict.details ?? [])].join(' '));
}
