// How much memory a sandbox holds. Cheap upper bounds come first, so most runs never pay for the exact count.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { MiB } from '../../core/sizes.js';
import { inSlices, type Steps } from '../../core/slices.js';
import { SYSTEM_PATH } from '../../toolchain/host/installation.js';
import { entriesOf } from '../../tree/folder.js';
import { bytesIn, type ProcessSample, readIfAlive } from './processes.js';

/** Memory that no process maps is counted again when the host's total of it has moved by this much, or is this old. */
const RECOUNT = { bytes: 16 * MiB, milliseconds: 3000 };
const MAX_DESCRIPTORS_LOOKED_AT = 100_000;

const sum = (amounts: number[]): number => amounts.reduce((total, amount) => total + amount, 0);
const sharedOnHost = (): number => bytesIn(readIfAlive('/proc/meminfo'), 'Shmem');

let socketBytes: number | undefined;

function* memfdBytes(processes: ProcessSample[]): Steps<number> {
  const sizes = new Map<number, number>();
  let looked = 0;
  for (const { folder } of processes) {
    for (const { name } of looked < MAX_DESCRIPTORS_LOOKED_AT ? entriesOf(`${folder}/fd`) : []) {
      looked++;
      try {
        const link = `${folder}/fd/${name}`;
        const stat = fs.readlinkSync(link).startsWith('/memfd:') && fs.statSync(link);
        if (stat) sizes.set(stat.ino, stat.blocks * 512);
      } catch {
        // It was closed after the listing.
      }
      yield;
    }
  }
  return sum([...sizes.values()]);
}

/** Adds up some columns of tables that each start with a row of names. */
function sumOfColumns(tables: string, wanted: string[]): number {
  let [names, total] = [[] as string[], 0];
  for (const row of tables.split('\n').map((line) => line.trim().split(/\s+/))) {
    if (row[0] === 'key') names = row;
    else total += sum(row.filter((_, index) => wanted.includes(names[index] ?? '')).map(Number));
  }
  return total;
}

export class MemoryMeter {
  private unmapped = { bytes: 0, countedAt: performance.now(), sharedOnHost: sharedOnHost() };

  /** `init` is the sandbox's first process, and `launcher` one of the user namespace around it. */
  constructor(
    private readonly init: number,
    private readonly launcher: number,
    private readonly hasOwnNetwork: boolean,
  ) {}

  async isOver(limit: number, processes: ProcessSample[]): Promise<boolean> {
    const [sockets, unmapped] = [this.socketBuffers(), await this.unmappedBytes(processes)];
    if (sockets + unmapped + sum(processes.map(({ residentBytes }) => residentBytes)) <= limit) return false;
    let [own, shared] = [0, 0];
    for (const { folder } of processes) {
      // The kernel walks the page tables for this, so it is read off the server's thread.
      const shares = await fs.promises.readFile(`${folder}/smaps_rollup`, 'latin1').catch(() => '');
      own += bytesIn(shares, 'Pss_Anon', 'SwapPss');
      shared += bytesIn(shares, 'Pss_Shmem');
    }
    return sockets + own + Math.max(shared, unmapped) > limit;
  }

  /** The kernel does not say what a socket holds, so each counts as a full buffer of the default size. */
  private socketBuffers(): number {
    if (!this.hasOwnNetwork) return 0;
    socketBytes ??= Number(readIfAlive('/proc/sys/net/core/wmem_default')) || 212_992;
    const count = /^sockets: used (\d+)/.exec(readIfAlive(`/proc/${this.init}/net/sockstat`))?.[1];
    return Number(count ?? 0) * socketBytes;
  }

  private async unmappedBytes(processes: ProcessSample[]): Promise<number> {
    const [last, now] = [this.unmapped, { countedAt: performance.now(), sharedOnHost: sharedOnHost() }];
    const hasMoved = Math.abs(now.sharedOnHost - last.sharedOnHost) > RECOUNT.bytes;
    if (hasMoved || now.countedAt - last.countedAt > RECOUNT.milliseconds)
      this.unmapped = {
        ...now,
        bytes: (await inSlices(memfdBytes(processes))) + (await this.systemVBytes()),
      };
    return this.unmapped.bytes;
  }

  /** These tables show the namespace of whoever opens them. */
  private async systemVBytes(): Promise<number> {
    const namespaces = [`--user=/proc/${this.launcher}/ns/user`, `--ipc=/proc/${this.init}/ns/ipc`];
    const words = [...namespaces, '--preserve-credentials', 'cat', '/proc/sysvipc/shm', '/proc/sysvipc/msg'];
    try {
      const options = { env: { PATH: SYSTEM_PATH.join(':') }, maxBuffer: 16 * MiB };
      const { stdout } = await promisify(execFile)('nsenter', words, options);
      return sumOfColumns(stdout, ['rss', 'swap', 'cbytes']);
    } catch {
      // The sandbox has just ended, or the kernel has no such segments.
      return 0;
    }
  }
}
