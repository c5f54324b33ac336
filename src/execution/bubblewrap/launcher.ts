import { type ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import type net from 'node:net';
import readline from 'node:readline';
import { TrvsError } from '../../core/errors.js';
import { killNow } from '../../core/processes.js';
import { shellWord } from '../../core/text.js';
import { InputFolder } from '../inputs.js';
import { ControlGroup } from './control-group.js';
import { inheritedDescriptors } from './host.js';
import { ETC_FILES, innerArguments, outerArguments, SANDBOX_OWNER, type Shape } from './layout.js';
import { OutputPipe } from './output-pipe.js';

// The newer mount interface of util-linux cuts the list of layers at 256 bytes.
const ENVIRONMENT = { PATH: '/usr/bin:/bin:/usr/sbin:/sbin', LIBMOUNT_FORCE_MOUNT2: 'always' };
// Overlayfs reads a device 0:0 as "deleted". Node cannot make one, but it can link to this one.
const SET_UP =
  'umask 022; echo $$; mkfifo /control/stdout /control/stderr && mkdir /scratch/work && mknod /scratch/whiteout c 0 0';
// Bubblewrap gives up its right to signal another user, so as root --die-with-parent does not reach this shell.
// Its stderr is a socket, which reads as ended once this process is gone.
const DIE_WITH_US = '{ read -r _ <&2; kill -9 0; } &';

let inherited: number[] | undefined;

function startShell(words: string[], groups: string[]): ChildProcess {
  inherited ??= inheritedDescriptors();
  const nothing = fs.openSync('/dev/null', 'r');
  const stdio: ('pipe' | 'ignore' | number)[] = ['pipe', 'pipe', 'pipe'];
  for (let descriptor = 3; descriptor <= Math.max(...inherited); descriptor++) {
    stdio.push(inherited.includes(descriptor) ? nothing : 'ignore');
  }
  const join = groups.map((group) => `echo 0 >${shellWord(`${group}/tasks`)} && `).join('');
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

/**
 * A small shell in its own namespaces that starts sandboxes on request. Forking it costs far less than forking
 * Node, and all that it holds (mounts, files, processes) goes when it or this process ends, however they end.
 */
export class Launcher {
  readonly group: ControlGroup;
  readonly sandboxArguments: string[];
  /** The launcher's filesystem, as this process reaches it. */
  root = '';
  control!: InputFolder;
  inputs!: InputFolder;
  stdout!: OutputPipe;
  stderr!: OutputPipe;
  alive = true;
  private readonly shell: ChildProcess;
  private readonly ended: Promise<void>;
  private complaints = '';
  private request: { onLine(line: string): void; fail(): void } | undefined;

  private constructor(shape: Shape, bubblewrap: string) {
    // Files in the tmpfs are charged to the group too.
    this.group = new ControlGroup(shape.memory + shape.disk);
    this.sandboxArguments = innerArguments(shape);
    const enter = typeof shape.network === 'object' ? shape.network.enter : [];
    this.shell = startShell([...enter, bubblewrap, ...outerArguments(shape, bubblewrap)], this.group.folders);
    const complain = (text: unknown): void => {
      this.complaints = `${this.complaints}${text}`.slice(-2000);
    };
    this.shell.on('error', complain).stdin?.on('error', () => {});
    this.shell.stderr?.on('data', complain);
    if (this.shell.stdout)
      readline.createInterface(this.shell.stdout).on('line', (line) => this.request?.onLine(line));
    // The reader that DIE_WITH_US leaves would hold the pipes open.
    this.shell.on('exit', () => killNow(-(this.shell.pid as number)));
    this.ended = new Promise((resolve) => {
      this.shell.on('close', () => {
        this.alive = false;
        this.request?.fail();
        resolve();
      });
    });
  }

  static async start(shape: Shape, bubblewrap: string): Promise<Launcher> {
    const launcher = new Launcher(shape, bubblewrap);
    try {
      await launcher.mustRun(`${DIE_WITH_US} ${SET_UP}`, (pid) => {
        launcher.root = `/proc/${pid}/root`;
      });
      const own = typeof shape.network === 'object' && { hosts: shape.network.hosts };
      for (const [name, text] of Object.entries({ ...ETC_FILES, ...own })) {
        const file = `${launcher.root}/jail/etc/${name}`;
        if (fs.existsSync(file)) continue;
        fs.writeFileSync(file, text);
        fs.chmodSync(file, 0o644);
      }
      launcher.control = new InputFolder(`${launcher.root}/control`, SANDBOX_OWNER);
      launcher.inputs = new InputFolder(`${launcher.root}/control/inputs`, SANDBOX_OWNER);
      launcher.stdout = new OutputPipe(`${launcher.root}/control/stdout`);
      launcher.stderr = new OutputPipe(`${launcher.root}/control/stderr`);
      return launcher;
    } catch (error) {
      await launcher.stop();
      throw error;
    }
  }

  /** Runs shell text, passes on the lines that it prints, and gives its exit status. */
  run(script: string, onLine: (line: string) => void = () => {}): Promise<number> {
    this.keepProcessAlive(true);
    return new Promise<number>((resolve, reject) => {
      const fail = (): void => reject(this.fault());
      this.request = {
        fail,
        onLine: (line) => (line.startsWith('exit ') ? resolve(Number(line.slice(5))) : onLine(line)),
      };
      if (this.alive) this.shell.stdin?.write(`${script}\necho "exit $?"\n`);
      else fail();
    }).finally(() => {
      this.request = undefined;
      if (this.alive) this.keepProcessAlive(false);
    });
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
    this.stdout?.close();
    this.stderr?.close();
    await this.ended;
    await this.group.remove();
  }

  private keepProcessAlive(keep: boolean): void {
    for (const handle of [this.shell, ...(this.shell.stdio as unknown as (net.Socket | null)[])]) {
      handle?.[keep ? 'ref' : 'unref']();
    }
  }
}
