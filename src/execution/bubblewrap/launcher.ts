import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import type net from 'node:net';
import readline from 'node:readline';
import { codeOf, messageOf, TrvsError } from '../../core/errors.js';
import { killNow } from '../../core/processes.js';
import { shellWord } from '../../core/text.js';
import { InputFolder } from '../inputs.js';
import { ControlGroup } from './control-group.js';
import { inheritedDescriptors } from './host.js';
import { COPIED_ETC, ETC_FILES, innerArguments, outerArguments, type Shape } from './layout.js';
import { launcherEntry, mapOwners, SANDBOX_OWNER } from './privileges.js';
import { systemCallFilter } from './system-calls.js';

// The newer mount interface of util-linux cuts the list of layers at 256 bytes.
const ENVIRONMENT = { PATH: '/usr/bin:/bin:/usr/sbin:/sbin', LIBMOUNT_FORCE_MOUNT2: 'always' };
// Overlayfs reads a device 0:0 as "deleted". Node cannot make one, but it can link to this one.
const SET_UP = 'umask 022; echo $$; : >/control/nothing; mknod /scratch/whiteout c 0 0';
// Bubblewrap gives up its right to signal another user, so as root --die-with-parent does not reach this shell.
// Its stderr is a socket, which reads as ended once this process is gone.
const DIE_WITH_US = '{ read -r _ <&2; kill -9 0; } &';

const PIPES_AT_ONCE = 32;
/** Above the watchdog's limit, which names itself when it is reached. */
export const SPARE_PROCESSES = 64;
const FILTER = systemCallFilter();

let inherited: number[] | undefined;
let pipesMade = 0;

function startShell(words: string[], doors: string[]): ChildProcess {
  inherited ??= inheritedDescriptors();
  const nothing = fs.openSync('/dev/null', 'r');
  const stdio: ('pipe' | 'ignore' | number)[] = ['pipe', 'pipe', 'pipe'];
  for (let descriptor = 3; descriptor <= Math.max(...inherited); descriptor++) {
    stdio.push(inherited.includes(descriptor) ? nothing : 'ignore');
  }
  const join = doors.map((door) => `echo 0 >${shellWord(door)} && `).join('');
  try {
    // Detached, so that Ctrl-C at a terminal cannot pass for a failing test.
    return spawn('/bin/sh', ['-c', `${join}exec "$@"`, 'sh', ...words], {
      stdio,
      env: ENVIRONMENT,
      detached: true,
      cwd: '/',
    });
  } finally {
    fs.closeSync(nothing);
  }
}

/** Adds the files that are not mounted. A copy keeps its mode, so the tests can read no more than on the host. */
function fillEtc(folder: string, { network }: Shape): void {
  const own = typeof network === 'object' && { hosts: network.hosts };
  for (const [name, text] of Object.entries({ ...ETC_FILES, ...own })) {
    const file = `${folder}/${name}`;
    if (fs.existsSync(file)) continue;
    fs.writeFileSync(file, text);
    fs.chmodSync(file, 0o644);
  }
  for (const name of COPIED_ETC) {
    try {
      fs.copyFileSync(`/etc/${name}`, `${folder}/${name}`);
    } catch (error) {
      if (!['ENOENT', 'EACCES'].includes(codeOf(error) ?? '')) throw error;
    }
  }
}

/**
 * A small shell in its own namespaces that starts sandboxes on request. Forking it costs far less than forking
 * Node, and all that it holds (mounts, files, processes) goes when it or this process ends, however they end.
 */
export class Launcher {
  readonly group: ControlGroup;
  readonly sandboxArguments: string[];
  pid = 0;
  /** The launcher's filesystem, as this process reaches it. */
  root = '';
  control!: InputFolder;
  inputs!: InputFolder;
  alive = true;
  private readonly shell: ChildProcess;
  private readonly ended: Promise<void>;
  private complaints = '';
  private readonly pipes: string[] = [];
  private terminalsAtStart = '';
  private request: { onLine(line: string): void; fail(): void } | undefined;

  private constructor(shape: Shape, words: string[]) {
    // Files in the tmpfs are charged to the group too.
    this.group = new ControlGroup({
      memory: shape.memory + shape.disk,
      processes: shape.processes + 2 * SPARE_PROCESSES,
    });
    this.sandboxArguments = [...innerArguments(shape), ...(FILTER ? ['--seccomp', '6'] : [])];
    const enter = typeof shape.network === 'object' ? shape.network.enter : [];
    this.shell = startShell([...enter, ...words], this.group.doors);
    const complain = (text: unknown): void => {
      this.complaints = `${this.complaints}${text}`.slice(-2000);
    };
    this.shell.on('error', complain).stdin?.on('error', () => {});
    this.shell.stderr?.on('data', complain);
    if (this.shell.stdout)
      readline.createInterface(this.shell.stdout).on('line', (line) => this.request?.onLine(line));
    // The reader that DIE_WITH_US leaves would hold the pipes open.
    this.shell.on('exit', () => this.shell.pid && killNow(-this.shell.pid));
    this.ended = new Promise((resolve) => {
      this.shell.on('close', () => {
        this.alive = false;
        this.request?.fail();
        resolve();
      });
    });
  }

  static async start(shape: Shape, bubblewrap: string): Promise<Launcher> {
    const entry = launcherEntry();
    const launcher = new Launcher(shape, [...entry.words, bubblewrap, ...outerArguments(shape, bubblewrap)]);
    try {
      if (entry.needsOwners) await launcher.provideOwners();
      await launcher.mustRun(`${DIE_WITH_US} ${SET_UP}`, (pid) => {
        launcher.pid = Number(pid);
        launcher.root = `/proc/${pid}/root`;
      });
      fillEtc(`${launcher.root}/jail/etc`, shape);
      launcher.control = new InputFolder(`${launcher.root}/control`, SANDBOX_OWNER);
      launcher.inputs = new InputFolder(`${launcher.root}/control/inputs`, SANDBOX_OWNER);
      fs.writeFileSync(`${launcher.root}/control/filter`, FILTER ?? '');
      fs.chmodSync(`${launcher.root}/control/filter`, 0o644);
      launcher.terminalsAtStart = launcher.terminals();
      return launcher;
    } catch (error) {
      await launcher.stop();
      throw error;
    }
  }

  /** Runs shell text, passes on the lines that it prints, and gives its exit status. */
  run(script: string, onLine: (line: string) => void = () => {}): Promise<number> {
    return this.ask(`${script}\necho "exit $?"\n`, onLine);
  }

  /** A named pipe that no command has had, since a command can change the mode, the dates and the size of its own. */
  async takePipe(): Promise<string> {
    if (this.pipes.length === 0) {
      const names = Array.from({ length: PIPES_AT_ONCE }, () => `/control/pipe-${pipesMade++}`);
      await this.mustRun(`mkfifo ${names.join(' ')}`);
      this.pipes.push(...names);
    }
    return this.pipes.pop() as string;
  }

  /** Its sandboxes share /dev/pts, so one that changed the mode or the dates there is its last. */
  get isAsNew(): boolean {
    return this.terminals() === this.terminalsAtStart;
  }

  /** Of all the commands that have ended. The kernel counts in hundredths of a second. */
  cpuMilliseconds(): number {
    const fields = fs.readFileSync(`/proc/${this.pid}/stat`, 'latin1').split(' ');
    return 10 * (Number(fields[15]) + Number(fields[16]));
  }

  async mustRun(script: string, onLine?: (line: string) => void): Promise<void> {
    if ((await this.run(script, onLine)) !== 0) throw this.fault();
  }

  fault(complaint: string = this.complaints): TrvsError {
    return new TrvsError(
      'SANDBOX_FAILED',
      `The sandbox failed: ${complaint.trim() || 'its launcher ended'}.`,
    );
  }

  async stop(): Promise<void> {
    this.keepProcessAlive(true);
    if (this.alive && this.shell.pid) killNow(-this.shell.pid);
    this.alive = false;
    await this.ended;
    await this.group.remove();
  }

  private ask(text: string, onLine: (line: string) => void): Promise<number> {
    this.keepProcessAlive(true);
    return new Promise<number>((resolve, reject) => {
      const fail = (): void => reject(this.fault());
      this.request = {
        fail,
        onLine: (line) => (line.startsWith('exit ') ? resolve(Number(line.slice(5))) : onLine(line)),
      };
      if (this.alive) this.shell.stdin?.write(text);
      else fail();
    }).finally(() => {
      this.request = undefined;
      if (this.alive) this.keepProcessAlive(false);
    });
  }

  private async provideOwners(): Promise<void> {
    await this.ask('', () => {});
    try {
      mapOwners(this.shell.pid as number);
    } catch (error) {
      throw this.fault(`its user namespace could not be given owners (${messageOf(error)})`);
    }
    this.shell.stdin?.write('\n');
  }

  private terminals(): string {
    const stats = ['pts', 'pts/ptmx'].map((name) => fs.statSync(`${this.root}/dev/${name}`));
    return stats.map(({ mode, atimeMs, mtimeMs, ctimeMs }) => [mode, atimeMs, mtimeMs, ctimeMs]).join();
  }

  private keepProcessAlive(keep: boolean): void {
    for (const handle of [this.shell, ...((this.shell.stdio ?? []) as unknown as (net.Socket | null)[])]) {
      handle?.[keep ? 'ref' : 'unref']();
    }
  }
}
