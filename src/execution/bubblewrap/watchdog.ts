import fs from 'node:fs';
import { isShortage } from '../../core/errors.js';
import { KiB } from '../../core/sizes.js';
import { inSlices } from '../../core/slices.js';
import type { Invocation } from '../invocation.js';
import type { SandboxLimits, WorkspaceSpec } from '../workspace.js';
import type { Launcher } from './launcher.js';
import { MemoryMeter } from './memory.js';
import { type ProcessSample, readIfAlive, sampleProcesses } from './processes.js';

const INTERVAL_MS = 100;
/** A run is starved once it has waited for a processor this much longer than it has had one. */
const STARVED_MS = 300;
/** About what a server and its launchers need of the user's processes. */
const SPARE_THREADS = 64;

const threadsByRun = new Map<Watchdog, number>();
let userThreadLimit: number | undefined;

/** Empty files take no blocks, yet each costs the kernel memory. */
export function scratchUse(scratch: string, limits: SandboxLimits): { files: number; full: boolean } {
  const { bavail, files, ffree } = fs.statfsSync(scratch);
  return { files: files - ffree, full: bavail === 0 || (files - ffree) * KiB > limits.disk };
}

function areThreadsShort(): boolean {
  userThreadLimit ??= Number(
    /^Max processes\s+(\d+)/m.exec(readIfAlive('/proc/self/limits'))?.[1] ?? Infinity,
  );
  return [...threadsByRun.values()].reduce((sum, count) => sum + count, SPARE_THREADS) >= userThreadLimit;
}

/** Adds up a running sandbox's processes, which per-process limits cannot do, and looks out for trouble. */
export class Watchdog {
  private timer: NodeJS.Timeout | undefined;
  private meter: MemoryMeter | undefined;
  private last = { at: performance.now(), ran: 0, waits: new Map<string, number>() };
  private behindMs = 0;

  /** `init` is the sandbox's first process. */
  constructor(
    private readonly init: number,
    private readonly launcher: Launcher,
    private readonly spec: Pick<WorkspaceSpec, 'limits' | 'network'>,
    private readonly invocation: Invocation,
  ) {
    this.timer = setTimeout(() => this.tick(), INTERVAL_MS);
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    threadsByRun.delete(this);
  }

  private async tick(): Promise<void> {
    try {
      await this.look();
    } catch (error) {
      // Any other error comes of a sandbox that has just ended.
      if (isShortage(error)) this.invocation.note('refused');
    }
    this.timer?.refresh();
  }

  private async look(): Promise<void> {
    const { invocation, launcher } = this;
    const { limits } = this.spec;
    const processes = await inSlices(sampleProcesses(this.init));
    if (!this.timer) return;
    const threads = processes.reduce((sum, { waits }) => sum + waits.size, 0);
    threadsByRun.set(this, threads);
    if (threads > limits.processes) return invocation.stop('processes');
    if (areThreadsShort()) invocation.note('refused');
    if (this.isStarved(processes)) invocation.note('starved');
    if (processes.some(({ state }) => state === 'T')) invocation.note('stopped');
    if (scratchUse(`${launcher.root}/scratch`, limits).full) return invocation.stop('disk');
    if ((launcher.group.memoryInUse() ?? Infinity) <= limits.memory) return;
    this.meter ??= new MemoryMeter(this.init, launcher.pid, !this.spec.network);
    if ((await this.meter.isOver(limits.memory, processes)) && this.timer) invocation.stop('memory');
  }

  /** Only time in which none of its threads ran counts as lost, so a run cannot starve itself by being busy. */
  private isStarved(processes: ProcessSample[]): boolean {
    const { last } = this;
    this.last = {
      at: performance.now(),
      ran: processes.reduce((sum, { ran }) => sum + ran, 0),
      waits: new Map(processes.flatMap(({ waits }) => [...waits])),
    };
    const [elapsed, ran] = [this.last.at - last.at, Math.max(0, this.last.ran - last.ran)];
    let waited = 0;
    for (const [thread, total] of this.last.waits)
      waited += Math.max(0, total - (last.waits.get(thread) ?? 0));
    // A wait is counted only when it ends.
    if (ran === 0 && processes.some(({ state }) => state === 'R')) waited = elapsed;
    const lost = Math.max(0, Math.min(waited, elapsed - ran));
    this.behindMs = Math.max(0, this.behindMs + lost - ran - (elapsed - lost - ran) / 10);
    return this.behindMs > STARVED_MS;
  }
}
