import fs from 'node:fs';
import path from 'node:path';
import { codeOf, TrvsError } from '../../core/errors.js';
import { killNow } from '../../core/processes.js';
import { GiB, KiB } from '../../core/sizes.js';
import { shellWord } from '../../core/text.js';
import type { UnpackedTree } from '../../tree/cache/tree-cache.js';
import { type Change, type ListedTree, stackTrees } from '../../tree/files.js';
import { FolderWriter } from '../../tree/folder.js';
import { findChanges } from '../changes.js';
import { replaceFile } from '../inputs.js';
import { clearExchange, expandCommand, Invocation } from '../invocation.js';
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
import type { Launcher } from './launcher.js';
import { PLACES, SANDBOX_OWNER } from './layout.js';
import { isCopiedUp, writeUpper } from './upper.js';
import { limitReached, scratchUse, WATCH_INTERVAL_MS } from './watchdog.js';

const RUN = '/scratch/run';
const WORK = '/scratch/work';
const MERGED = '/control/merged';
// Past this, ending the launcher frees the files sooner than deleting them does.
const MAX_FILES_TO_DELETE = 300;

/**
 * The sandbox's first process. It signals the start on a descriptor that it then closes, and stays as the
 * command's parent. The limits set here are backstops above the watchdog's, which names the limit reached.
 */
function initScript({ memory, processes }: SandboxLimits): string {
  const [data, tasks] = [Math.ceil((2 * memory + GiB) / KiB), processes + 64];
  return [
    `ulimit -c 0; ulimit -d ${data}; ulimit -u ${tasks} 2>/dev/null || ulimit -p ${tasks}`,
    'echo 1000 >/proc/self/oom_score_adj; echo started >&3 || exit; exec 3>&-',
    `cd ${PLACES.workspace} && unset OLDPWD && (exec "$@"); exit`,
  ].join('\n');
}

/** Several times quicker than fs.rmSync on the few files that a run leaves. */
function removeTree(folder: string): void {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    (entry.isDirectory() ? removeTree : fs.unlinkSync)(`${folder}/${entry.name}`);
  }
  fs.rmdirSync(folder);
}

export class SandboxedWorkspace implements Workspace {
  private readonly folder: string;
  /** Once the candidate's code has run, a workspace that no longer works is the candidate's doing. */
  private hasRun = false;
  private isMounted = false;
  private isOverfull = false;
  private isReusable = true;
  private isBusy = false;
  private isReleased = false;
  private memoryKills = 0;

  constructor(
    private readonly launcher: Launcher,
    private readonly bubblewrap: Bubblewrap,
    private readonly spec: WorkspaceSpec,
    private readonly lower: UnpackedTree,
    private readonly giveBack: (clean: () => Promise<boolean>) => void,
  ) {
    this.folder = launcher.root + RUN;
  }

  fill(): void {
    const writer = new FolderWriter(this.folder, SANDBOX_OWNER);
    for (const name of ['', 'upper', 'tmp', 'shm', 'exchange']) writer.makeFolder(name);
    try {
      const whiteout = `${this.launcher.root}/scratch/whiteout`;
      writeUpper(writer, this.spec.changes, this.lower.strays, this.base(), whiteout);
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
    if (!this.bubblewrap.mountsOverlays) await this.mount();
    let script: string;
    try {
      script = this.prepare(command);
    } catch (error) {
      // The changes alone can fill the disk, before any code has run.
      const isFull = codeOf(error) === 'ENOSPC';
      if (!(this.hasRun || isFull) || !this.launcher.alive) throw error;
      return wreckedOutcome(isFull ? 'disk' : null, `The workspace is unusable: ${codeOf(error)}.`);
    }
    const outcome = await this.launch(command, script);
    if (outcome.limit) this.isReusable = false;
    this.assertLayersAreThere();
    // An agent's workspace can outlive the time for which a layer is safe from eviction.
    for (const folder of this.lower.folders) folder.markInUse();
    return outcome;
  }

  async changes(skip: (path: string, size?: number) => boolean): Promise<Change[] | null> {
    this.assertLayersAreThere();
    // Only a mounted overlay shows that a folder was removed and made again.
    try {
      await this.mount();
    } catch (error) {
      if (this.launcher.group.ranOutOfMemory()) return null;
      throw error;
    }
    return findChanges(this.launcher.root + MERGED, `${this.folder}/upper`, this.base(), skip);
  }

  disturbed(paths: string[]): string[] {
    return paths.filter((file) => isCopiedUp(`${this.folder}/upper`, file));
  }

  release(): void {
    if (this.isReleased) return;
    this.isReleased = true;
    this.giveBack(async () => {
      if (
        this.isBusy ||
        !this.isReusable ||
        scratchUse(this.folder, this.spec.limits).files > MAX_FILES_TO_DELETE + 2 * this.lower.strays.length
      )
        return false;
      if (this.isMounted) await this.launcher.mustRun(`umount -n ${MERGED}`);
      removeTree(this.folder);
      return true;
    });
  }

  private assertLayersAreThere(): void {
    if (!this.lower.folders.every((folder) => folder.isStillThere()))
      throw new TrvsError('SANDBOX_LAYER_LOST', 'The layer cache was cleared during a run.');
  }

  private base(): ListedTree {
    return stackTrees(treesOf(this.spec));
  }

  private layerNames(): string[] {
    return this.lower.folders.map(({ home, content }) => path.relative(path.dirname(home), content));
  }

  private async mount(): Promise<void> {
    if (this.isMounted) return;
    fs.mkdirSync(this.launcher.root + MERGED, { recursive: true });
    const options = `lowerdir=${this.layerNames().join(':')},upperdir=${RUN}/upper,workdir=${WORK},userxattr`;
    await this.launcher.mustRun(`mount -n -t overlay -o ${options} overlay ${MERGED}`);
    this.isMounted = true;
  }

  /** Writes the command's files and returns the launcher's line. Variables go by file, out of sight of `ps`. */
  private prepare(command: Command): string {
    const { run, env } = expandCommand(command, PLACES, this.spec.toolchain);
    const sources = this.layerNames()
      .flatMap((name) => [`/layers/${name}`, '--overlay-src'])
      .reverse();
    const workspace = this.isMounted ? ['--bind', MERGED] : [...sources, '--overlay', `${RUN}/upper`, WORK];
    const variables = Object.entries(env).flatMap(([name, value]) => ['--setenv', name, value]);
    const options = [
      ...this.launcher.sandboxArguments,
      ...workspace,
      PLACES.workspace,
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
      initScript(this.spec.limits),
      'sh',
      ...run,
    ];
    return `${words.map(shellWord).join(' ')} 3>&1 4>&1 5</control/options <${command.stdin ? `${RUN}/stdin` : '/dev/null'} >/control/stdout 2>/control/stderr`;
  }

  private async launch(command: Command, script: string): Promise<CommandOutcome> {
    const { launcher, folder } = this;
    const { limits } = this.spec;
    let init: number | undefined;
    let watchdog: NodeJS.Timeout | undefined;
    let ended = false;
    const kill = (): void => void (init && watchdog && !ended && killNow(init));
    const invocation = new Invocation(command, limits.output, kill);
    const watch = (): void => {
      const limit = init && limitReached(init, folder, limits);
      if (limit) invocation.stop(limit);
    };
    const onLine = (line: string): void => {
      init ??= Number(/"child-pid": *(\d+)/.exec(line)?.[1]) || undefined;
      if (!line.endsWith('started')) return;
      this.hasRun = true;
      invocation.startClock();
      watchdog = setInterval(watch, WATCH_INTERVAL_MS);
    };
    for (const stream of ['stdout', 'stderr'] as const)
      launcher[stream].listen((chunk) => invocation.record(stream, chunk));
    this.isBusy = true;
    const status = await launcher.run(script, onLine).catch((error: unknown) => ({ error }));
    this.isBusy = false;
    ended = true;
    clearInterval(watchdog);
    invocation.stopClock();
    launcher.stdout.finish();
    launcher.stderr.finish();

    const exchange = `${folder}/exchange`;
    const killsBefore = this.memoryKills;
    if (!this.isReleased) this.memoryKills = launcher.group.memoryKills();
    if (this.memoryKills > killsBefore) return invocation.outcome(null, exchange, 'memory');
    if (typeof status !== 'number') throw status.error;
    const outcome = invocation.outcome(status, exchange, scratchUse(folder, limits).full ? 'disk' : null);
    if (this.hasRun) return outcome;
    this.isReusable = false;
    throw launcher.fault(outcome.stderr.toString());
  }
}
