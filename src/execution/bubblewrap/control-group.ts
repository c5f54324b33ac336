import fs from 'node:fs';
import path from 'node:path';
import { isRunning } from '../../core/processes.js';

const NAME = /^trvs-(\d+)-\d+$/;

function ownGroup(controller: string): string | undefined {
  const own = new RegExp(`^\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?:(.*)$`, 'm').exec(
    fs.readFileSync('/proc/self/cgroup', 'utf8'),
  );
  const folder = own && path.join('/sys/fs/cgroup', controller, own[1] as string);
  try {
    fs.accessSync(folder ?? '', fs.constants.W_OK);
    return folder as string;
  } catch {
    return undefined;
  }
}

function removeIfEmpty(folder: string): boolean {
  try {
    fs.rmdirSync(folder);
    return true;
  } catch {
    return !fs.existsSync(folder);
  }
}

let parents: { memory?: string; cpu?: string } | undefined;
let made = 0;

/** This process's own version 1 groups, where it may write to them. Groups of dead servers are removed. */
export function writableGroups(): { memory?: string; cpu?: string } {
  if (parents) return parents;
  parents = { memory: ownGroup('memory'), cpu: ownGroup('cpu') };
  for (const parent of Object.values(parents).filter((folder) => folder !== undefined)) {
    for (const name of fs.readdirSync(parent)) {
      const owner = NAME.exec(name)?.[1];
      if (owner && !isRunning(Number(owner))) removeIfEmpty(path.join(parent, name));
    }
  }
  return parents;
}

/** A hard memory cap behind the watchdog, and an equal share of the processors, where the host allows them. */
export class ControlGroup {
  readonly folders: string[] = [];
  private readonly memory: string | undefined;

  constructor(memoryBytes: number) {
    const name = `trvs-${process.pid}-${made++}`;
    const { memory, cpu } = writableGroups();
    this.memory = memory && path.join(memory, name);
    for (const parent of [memory, cpu].filter((folder) => folder !== undefined)) {
      fs.mkdirSync(path.join(parent, name), { recursive: true });
      this.folders.push(path.join(parent, name));
    }
    if (this.memory) fs.writeFileSync(path.join(this.memory, 'memory.limit_in_bytes'), String(memoryBytes));
  }

  /** How many processes the kernel has killed here for want of memory. */
  memoryKills(): number {
    const control = this.memory ? fs.readFileSync(path.join(this.memory, 'memory.oom_control'), 'utf8') : '';
    return Number(/^oom_kill (\d+)/m.exec(control)?.[1] ?? 0);
  }

  /** A group that was killed in is not used again, so any kill is the present workspace's. */
  ranOutOfMemory(): boolean {
    return this.memoryKills() > 0;
  }

  async remove(): Promise<void> {
    // The last processes take a moment to leave. What stays is removed by the next start.
    for (let tries = 0; tries < 100 && !this.folders.every(removeIfEmpty); tries++) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }
}
