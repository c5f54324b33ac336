import fs from 'node:fs';
import path from 'node:path';
import { codeOf, isShortage, TrvsError } from '../../core/errors.js';
import { killNow } from '../../core/processes.js';
import type { Steps } from '../../core/slices.js';
import { shellWord } from '../../core/text.js';
import type { UnpackedTree } from '../../tree/cache/tree-cache.js';
import { type Change, type ListedTree, stackTrees } from '../../tree/files.js';
import { FolderWriter } from '../../tree/folder.js';
import { findChanges } from '../changes.js';
import type { ImageRoot } from '../images/root.js';
import { replaceFile } from '../inputs.js';
import { clearExchange, expandCommand, Invocation, type Places } from '../invocation.js';
import { readPlainFile } from '../plain-file.js';
import {
  type Command,
  type CommandOutcome,
  type SandboxLimits,
  treesOf,
  type Workspace,
  type WorkspaceSpec,
  wreckedOutcome,
} from '../workspace.js';
import type { Bubblewrap } from './host.js';
import { ImageLayout, type Overlay } from './image-layout.js';
import { type Launcher, SPARE_PROCESSES } from './launcher.js';
import { PLACES } from './layout.js';
import { OutputPipe } from './output-pipe.js';
import { SANDBOX_OWNER } from './privileges.js';
import { isCopiedUp, writeUpper } from './upper.js';
import { scratchUse, Watchdog } from './watchdog.js';

const RUN = '/scratch/run';
const WORK = '/scratch/work';
const MERGED = '/control/merged';
// Past this, ending the launcher frees the files sooner than deleting them does.
const MAX_FILES_TO_DELETE = 300;

/**
 * The sandbox's first process. It signals the start on a descriptor that it then closes, and stays as the
 * command's parent. No limit is set on addresses, of which some programs reserve terabytes and touch few.
 */
function initScript({ processes }: SandboxLimits, workspace: string): string {
  const tasks = processes + SPARE_PROCESSES;
  return [
    `ulimit -c 0; { ulimit -u ${tasks} || ulimit -p ${tasks}; } 2>/dev/null`,
    'echo 1000 >/proc/self/oom_score_adj; echo started >&3 || exit; exec 3>&-',
    `cd ${workspace} && unset OLDPWD && (exec "$@"); exit`,
  ].join('\n');
}

/** Several times quicker than fs.rmSync on the few files that a run leaves. */
function removeTree(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    (entry.isDirectory() ? removeTree : fs.unlinkSync)(`${folder}/${entry.name}`);
  }
  fs.rmdirSync(folder);
}

function layerLost(): TrvsError {
  return new TrvsError('SANDBOX_LAYER_LOST', 'The layer cache was cleared or damaged during a run.');
}

export class SandboxedWorkspace implements Workspace {
  readonly failedSetup: string;
  private readonly folder: string;
  private readonly places: Places;
  private readonly image: ImageLayout | undefined;
  /** Once the candidate's code has run, a workspace that no longer works is the candidate's doing. */
  private hasRun = false;
  private isMounted = false;
  private isOverfull = false;
  private isReusable = true;
  private isBusy = false;
  private isReleased = false;

  constructor(
    private readonly launcher: Launcher,
    private readonly bubblewrap: Bubblewrap,
    private readonly spec: WorkspaceSpec,
    private readonly lower: UnpackedTree & { root?: ImageRoot; failedSetup: string },
    private readonly giveBack: (clean: () => Promise<boolean>) => void,
  ) {
    const { image } = spec.toolchain;
    this.failedSetup = lower.failedSetup;
    this.folder = launcher.root + RUN;
    this.places = { ...PLACES, workspace: image?.workdir ?? PLACES.workspace };
    this.image = image && lower.root && new ImageLayout(lower.root, image, RUN);
  }

  /** All that was written to the workspace. */
  get upper(): string {
    return `${this.folder}/upper`;
  }

  *fill(): Steps {
    const writer = new FolderWriter(this.folder, SANDBOX_OWNER);
    for (const name of ['', 'upper', 'tmp', 'var-tmp', 'shm', 'exchange']) writer.makeFolder(name);
    const launchers = new FolderWriter(this.launcher.root, SANDBOX_OWNER);
    for (const { upper, work } of this.overlays())
      for (const folder of [upper, work])
        if (!fs.existsSync(this.launcher.root + folder)) launchers.makeFolder(folder);
    try {
      const whiteout = `${this.launcher.root}/scratch/whiteout`;
      yield* writeUpper(writer, this.spec.changes, this.lower.strays, this.base(), whiteout);
    } catch (error) {
      if (codeOf(error) !== 'ENOSPC') throw error;
      this.isOverfull = true;
    }
  }

  async run(command: Command): Promise<CommandOutcome> {
    if (this.isReleased) throw new TrvsError('SANDBOX_FAILED', 'The workspace was released.');
    if (this.isOverfull) return wreckedOutcome('disk', 'The changes do not fit in the workspace.');
    if (this.hasRun && !this.launcher.alive && this.launcher.group.ranOutOfMemory())
      return wreckedOutcome('memory', '');
    // An agent's files are read between its commands, so they are mounted once, before it can fill the disk.
    if (!this.bubblewrap.mountsOverlays || this.spec.git) await this.mount();
    let script: string;
    try {
      script = this.prepare(command);
    } catch (error) {
      // The changes alone can fill the disk, before any code has run.
      const isFull = codeOf(error) === 'ENOSPC';
      if (!(this.hasRun || isFull) || isShortage(error)) throw error;
      this.assertLauncherIsThere();
      return wreckedOutcome(isFull ? 'disk' : null, `The workspace is unusable: ${codeOf(error)}.`);
    }
    const cpuBefore = command.measuresCpu ? this.launcher.cpuMilliseconds() : undefined;
    const outcome = await this.launch(command, script);
    if (cpuBefore !== undefined && !outcome.limit)
      outcome.cpuMilliseconds = this.launcher.cpuMilliseconds() - cpuBefore;
    if (outcome.limit || outcome.troubles.includes('out_of_memory')) this.isReusable = false;
    this.assertLayersAreThere();
    // An agent's workspace can outlive the time for which a layer is safe from eviction.
    for (const folder of this.lower.folders) folder.markInUse();
    this.image?.root.markInUse();
    return outcome;
  }

  async readPlain(file: string, maxBytes: number): Promise<Buffer | null> {
    if (!this.launcher.alive || this.isReleased) return null;
    await this.mount();
    return readPlainFile(this.launcher.root + MERGED, file, maxBytes);
  }

  async changes(skip: (path: string, size?: number) => boolean): Promise<Change[] | null> {
    // A file that the cache has lost would look as if it had been deleted.
    if (!(await this.hadWholeTrees())) throw layerLost();
    // Only a mounted overlay shows that a folder was removed and made again.
    try {
      await this.mount();
    } catch (error) {
      if (this.launcher.group.ranOutOfMemory()) return null;
      throw error;
    }
    const changes = findChanges(this.launcher.root + MERGED, this.upper, this.base(), skip);
    this.assertLauncherIsThere();
    return changes;
  }

  disturbed(paths: string[]): string[] {
    return paths.filter((file) => isCopiedUp(this.upper, file));
  }

  async hadWholeTrees(): Promise<boolean> {
    return (await Promise.all(this.lower.folders.map((folder) => folder.isUntouched()))).every(Boolean);
  }

  release(): void {
    if (this.isReleased) return;
    this.isReleased = true;
    this.giveBack(async () => {
      if (
        this.isBusy ||
        !this.isReusable ||
        !this.launcher.isAsNew ||
        scratchUse(this.folder, this.spec.limits).files > MAX_FILES_TO_DELETE + 2 * this.lower.strays.length
      )
        return false;
      if (this.isMounted)
        await this.launcher.mustRun(
          `umount -n ${this.overlays()
            .map(({ merged }) => merged)
            .join(' ')}`,
        );
      removeTree(this.folder);
      return true;
    });
  }

  private assertLayersAreThere(): void {
    if (![...this.lower.folders, this.image?.root].every((folder) => folder?.isStillThere() ?? true))
      throw layerLost();
  }

  /** Its files are reached through it, so they all look missing once it has ended. */
  private assertLauncherIsThere(): void {
    if (!fs.existsSync(`${this.launcher.root}/control/filter`)) throw this.launcher.fault();
  }

  private base(): ListedTree {
    return stackTrees(treesOf(this.spec));
  }

  private layerNames(): string[] {
    return this.lower.folders.map(({ home, content }) => path.relative(path.dirname(home), content));
  }

  private overlays(): Overlay[] {
    const own = { lower: this.layerNames().join(':'), upper: `${RUN}/upper`, work: WORK, merged: MERGED };
    return [own, ...(this.image?.overlays ?? [])];
  }

  private async mount(): Promise<void> {
    if (this.isMounted) return;
    const lines = this.overlays().map(({ lower, upper, work, merged }) => {
      fs.mkdirSync(this.launcher.root + merged, { recursive: true });
      return `mount -n -t overlay -o lowerdir=${lower},upperdir=${upper},workdir=${work},userxattr overlay ${merged}`;
    });
    await this.launcher.mustRun(lines.join(' && '));
    this.isMounted = true;
  }

  /** Writes the command's files and returns the launcher's line. Variables go by file, out of sight of `ps`. */
  private prepare(command: Command): string {
    const { run, env } = expandCommand(command, this.places, this.spec.toolchain);
    const sources = this.layerNames()
      .flatMap((name) => [`/layers/${name}`, '--overlay-src'])
      .reverse();
    const workspace = this.isMounted ? ['--bind', MERGED] : [...sources, '--overlay', `${RUN}/upper`, WORK];
    const variables = Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]);
    const options = [
      ...(this.image?.arguments(this.spec.mounts ?? [], this.isMounted) ?? []),
      ...this.launcher.sandboxArguments,
      ...workspace,
      this.places.workspace,
      '--remount-ro',
      '/',
      ...variables,
    ];
    if ([...options, ...run].some((word) => word.includes('\0')))
      throw new TrvsError('SANDBOX_FAILED', 'A command holds a NUL character.');
    this.launcher.control.hold({ options: options.map((word) => `${word}\0`).join('') });
    this.launcher.inputs.hold(command.files);
    if (command.stdin) replaceFile(this.folder, 'stdin', command.stdin, SANDBOX_OWNER);
    clearExchange(`${this.folder}/exchange`, command);
    const words = [
      this.bubblewrap.program,
      '--args',
      '5',
      '--info-fd',
      '4',
      '/bin/sh',
      '-c',
      initScript(this.spec.limits, this.places.workspace),
      'sh',
      ...run,
    ];
    return `${words.map(shellWord).join(' ')} 3>&1 4>&1 5</control/options 6</control/filter <${command.stdin ? `${RUN}/stdin` : '/dev/null'}`;
  }

  private async launch(command: Command, script: string): Promise<CommandOutcome> {
    const { launcher, folder } = this;
    const { limits } = this.spec;
    const before = launcher.group.events();
    let init: number | undefined;
    let hasStarted = false;
    let watchdog: Watchdog | undefined;
    const invocation = new Invocation(command, limits.output, () => void (init && watchdog && killNow(init)));
    const onLine = (line: string): void => {
      init ??= Number(/"child-pid": *(\d+)/.exec(line)?.[1]) || undefined;
      hasStarted ||= line.endsWith('started');
      this.hasRun ||= hasStarted;
      // An image's own shell gives that sign, so its limits hold from before.
      if (!init || watchdog || !(hasStarted || this.image)) return;
      invocation.startClock();
      watchdog = new Watchdog(init, launcher, this.spec, invocation);
    };
    // A quick command's sign may be read only after its end, so this must start no watchdog.
    const onSign = (chunk: Uint8Array): void => {
      if (hasStarted) invocation.record('stderr', chunk);
      hasStarted = true;
      this.hasRun = true;
    };
    const pipes: OutputPipe[] = [];
    let failure: unknown;
    let status: number | undefined;
    this.isBusy = true;
    try {
      let redirected = script;
      for (const [index, stream] of (['stdout', 'stderr'] as const).entries()) {
        const pipe = await launcher.takePipe();
        pipes.push(new OutputPipe(launcher.root + pipe, (chunk) => invocation.record(stream, chunk)));
        redirected += ` ${index + 1}>${pipe}`;
      }
      if (this.image) {
        // On the launcher's own channel, the image's shell could say that the run has ended.
        const pipe = await launcher.takePipe();
        pipes.push(new OutputPipe(launcher.root + pipe, onSign));
        redirected += ` 3>${pipe}`;
      }
      status = await launcher.run(redirected, onLine);
    } catch (error) {
      failure = error;
    }
    this.isBusy = false;
    watchdog?.stop();
    watchdog = undefined;
    invocation.stopClock();
    for (const pipe of pipes) pipe.finish();
    if (this.isReleased) throw failure ?? new TrvsError('SANDBOX_FAILED', 'The workspace was released.');

    const exchange = `${folder}/exchange`;
    const after = launcher.group.events();
    if (after.memoryKills > before.memoryKills) {
      if (launcher.group.ranOutOfMemory()) return invocation.outcome(null, exchange, 'memory');
      invocation.note('out_of_memory');
    }
    if (after.refusedForks > before.refusedForks) invocation.note('refused');
    if (status === undefined) throw failure;
    const outcome = invocation.outcome(status, exchange, scratchUse(folder, limits).full ? 'disk' : null);
    this.assertLauncherIsThere();
    if (hasStarted) return outcome;
    // Earlier code may have left the workspace unfit to start in. That is for a rerun to tell.
    if (this.hasRun) return { ...outcome, troubles: [...outcome.troubles, 'complained'] };
    this.isReusable = false;
    throw launcher.fault(
      outcome.limit ? "the image's /bin/sh did not start the command" : outcome.stderr.toString(),
    );
  }
}
