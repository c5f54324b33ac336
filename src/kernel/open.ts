import { type MigrationOptions, migrate } from '../authoring/migration.js';
import { EvidenceStore } from '../evidence/store.js';
import { LocalPool } from '../execution/executor.js';
import { openSandbox } from '../execution/sandbox.js';
import type { Sandbox, SandboxKind } from '../execution/workspace.js';
import { admit } from '../package/admission.js';
import { assertOutsidePackages } from '../package/outside.js';
import { openPackage, type Package } from '../package/read.js';
import { attributionOn, liveExaminer } from '../scoring/examiner.js';
import { Kernel, type KernelParts } from './kernel.js';
import { FrontToolchains, queueExaminer } from './queue.js';

export interface KernelOptions
  extends Pick<KernelParts, 'recheck' | 'interactive'>,
    Pick<MigrationOptions, 'onMigration' | 'onLeftOut'> {
  /** `all` by default. */
  split?: string;
  /** How many test runs at a time on this host; by default the number of cores. */
  jobs?: number;
  sandbox?: SandboxKind;
  /** More host folders to keep out of the sandbox's sight, such as the output folder. */
  secrets?: string[];
  /** Called while solutions are rerun on a toolchain that the package was not proved on. */
  onAdmission?(done: number, total: number): void;
  /** A `redis://` URL. The tests then run on that queue's workers, and not here. */
  queue?: string;
  /** Seconds without a matching worker after which a submission gets an error; 30 by default. */
  queueWait?: number;
  /** Ask for workers with the toolchain that the package was proved on, whatever this host has. */
  provedToolchain?: boolean;
  /** Wait for the first worker, and fail if none comes. */
  needsWorker?: boolean;
  /** Called with a sentence for the operator when a worker comes, goes, differs or fails, or Redis does. */
  onQueueNotice?(message: string): void;
}

export interface OutputOptions extends KernelOptions {
  /** The folder for the evidence. */
  output: string;
}

/** A kernel, and the output folder that its evidence goes to. */
export interface KernelAndStore {
  kernel: Kernel;
  store: EvidenceStore;
}

/**
 * The one way to a package whose tasks will be scored. Call it before looking at the tasks. It may be given its own
 * result again.
 */
export async function openPackageForScoring(
  given: string | Package,
  options: Partial<OutputOptions> = {},
): Promise<Package> {
  const opened = typeof given === 'string' ? await openPackage(given) : given;
  if (options.output !== undefined) assertOutsidePackages(options.output);
  // A queue's workers take every task, and its front has to name the same package.
  return migrate(
    opened,
    options.queue === undefined ? options : { ...options, split: 'all', jobs: undefined },
  );
}

/** Proves all that publishing needs: the package, the split, the output folder and the sandbox. */
export async function openKernelAndStore(
  given: string | Package,
  options: OutputOptions,
): Promise<KernelAndStore> {
  const opened = await openPackageForScoring(given, options);
  // An unknown split must leave no output folder behind.
  opened.split(options.split ?? 'all');
  // The output folder has to exist before a sandbox starts, or it could not be masked.
  const store = await EvidenceStore.open(options.output, opened.folder);
  const kernel = await openKernel(opened, {
    ...options,
    secrets: [store.folder, ...(options.secrets ?? [])],
  });
  return { kernel, store };
}

export async function withKernelAndStore<T>(
  given: string | Package,
  options: OutputOptions,
  work: (scoring: KernelAndStore) => Promise<T>,
): Promise<T> {
  const scoring = await openKernelAndStore(given, options);
  try {
    return await work(scoring);
  } finally {
    await scoring.kernel.shutDown();
  }
}

/** Verifies a package, resolves the split, tries the sandbox and admits the tasks. End it with `shutDown`. */
export async function openKernel(given: string | Package, options: KernelOptions = {}): Promise<Kernel> {
  const opened = await openPackageForScoring(given, options);
  const openOwnSandbox = (): Promise<Sandbox> =>
    openSandbox(options.sandbox, [...opened.privateFolders, ...(options.secrets ?? [])]);
  if (options.queue !== undefined) return openFront(opened, options.queue, options, openOwnSandbox);

  const entries = opened.split(options.split ?? 'all');
  const sandbox = await openOwnSandbox();
  const executor = new LocalPool(sandbox, options.jobs);
  let kernel: Kernel | undefined;
  try {
    kernel = new Kernel({
      package: opened,
      entries,
      executor,
      examinerOf: (entry) =>
        liveExaminer(opened.task(entry), opened.toolchain(entry), executor, () => opened.solution(entry)),
      attribution: attributionOn(executor),
      toolchainOf: (entry) => opened.toolchain(entry),
      recheck: options.recheck,
      interactive: options.interactive,
      sandbox: async () => sandbox,
    });
    await admit(opened, entries, executor, options.onAdmission);
    return kernel;
  } catch (error) {
    await (kernel ? kernel.shutDown() : executor.close());
    throw error;
  }
}

/** Workers admit the tasks, so a front does not. It opens a sandbox only for sessions that have a workspace. */
async function openFront(
  opened: Package,
  url: string,
  options: KernelOptions,
  openOwnSandbox: () => Promise<Sandbox>,
): Promise<Kernel> {
  const front = new FrontToolchains(opened, options.provedToolchain ?? false);
  const entries = opened.split(options.split ?? 'all');
  const sandboxKind = options.sandbox ?? 'bubblewrap';
  const { QueueExecutor } = await import('../execution/queue/front.js');
  let own: Promise<Sandbox> | undefined;
  const executor = await QueueExecutor.open({
    url,
    sandboxKind,
    profile: front.profile(sandboxKind),
    wait: options.queueWait,
    onNotice: (message) => options.onQueueNotice?.(message),
    onClose: async () => (await own?.catch(() => undefined))?.close(),
  });
  let kernel: Kernel | undefined;
  try {
    const sandbox = (): Promise<Sandbox> => (own ??= openOwnSandbox());
    kernel = new Kernel({
      package: opened,
      entries,
      executor,
      examinerOf: (entry) => queueExaminer(executor, opened.task(entry), front.of(entry)),
      toolchainOf: (entry) => front.of(entry),
      recheck: options.recheck,
      interactive: options.interactive,
      sandbox,
    });
    const hasWorkspaces = kernel.describe().operations.step;
    if (hasWorkspaces) front.assertAreHere();
    if (hasWorkspaces) await sandbox();
    if (options.needsWorker) await executor.waitForWorker();
    return kernel;
  } catch (error) {
    await (kernel ? kernel.shutDown() : executor.close());
    throw error;
  }
}
