// A control group for each launcher, of either version, where the host lets this process make them.
import fs from 'node:fs';
import path from 'node:path';
import { codeOf } from '../../core/errors.js';
import { isRunning } from '../../core/processes.js';

const ROOT = '/sys/fs/cgroup';
const SERVER_GROUP = 'trvs-server';
/** Ten times a run's, so that busy tests do not hold the server up. */
const SERVER_WEIGHT = 1000;

export type Controller = 'memory' | 'cpu' | 'pids';
const CONTROLLERS: Controller[] = ['memory', 'cpu', 'pids'];

/** The folders in which this process may make groups, by controller. */
export interface Delegation {
  version: 1 | 2;
  parents: Partial<Record<Controller, string>>;
}

const wordsOf = (file: string): string[] => fs.readFileSync(file, 'utf8').split(/\s+/).filter(Boolean);

function isWritable(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Version 2 has one hierarchy, whose list of controllers is empty. */
function ownGroup(controller = ''): string | undefined {
  const lines = fs.readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:([^:]*):(.*)$/gm);
  const own = [...lines].find(([, controllers = '']) => controllers.split(',').includes(controller));
  const folder = own && path.resolve(path.join(ROOT, controller, own[2] as string));
  return folder && isWritable(folder) ? folder : undefined;
}

function selfAndAncestors(): string[] {
  const line = [String(process.pid)];
  for (const pid of line) {
    const parent = /^PPid:\s+([1-9]\d*)/m.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    if (parent) line.push(parent);
  }
  return line;
}

function handDown(folder: string, controllers: string[]): void {
  fs.writeFileSync(`${folder}/cgroup.subtree_control`, controllers.map((name) => `+${name}`).join(' '));
}

/**
 * A version 2 group hands controllers down only if it holds no process itself, so this process and the wrappers
 * that started it move to a group inside. A group that holds anything else, or a login, is not ours to arrange.
 */
function delegatedParents(): Delegation['parents'] {
  const own = ownGroup();
  if (!own || /\/session-[^/]*\.scope$/.test(own)) return {};
  const folder = path.basename(own) === SERVER_GROUP ? path.dirname(own) : own;
  const offered = wordsOf(`${folder}/cgroup.controllers`);
  const controllers = CONTROLLERS.filter((name) => offered.includes(name));
  // The topmost group has no type, and may hold processes.
  const members = fs.existsSync(`${folder}/cgroup.type`) ? wordsOf(`${folder}/cgroup.procs`) : [];
  const ours = selfAndAncestors();
  if (controllers.length === 0 || !members.every((pid) => ours.includes(pid))) return {};
  const server = `${folder}/${SERVER_GROUP}`;
  if (members.length > 0) fs.mkdirSync(server, { recursive: true });
  for (const pid of members) fs.writeFileSync(`${server}/cgroup.procs`, pid);
  handDown(folder, controllers);
  if (fs.existsSync(`${server}/cpu.weight`)) fs.writeFileSync(`${server}/cpu.weight`, String(SERVER_WEIGHT));
  return Object.fromEntries(controllers.map((name) => [name, folder]));
}

function findDelegation(): Delegation {
  if (!fs.existsSync(`${ROOT}/cgroup.controllers`))
    return { version: 1, parents: { memory: ownGroup('memory'), cpu: ownGroup('cpu') } };
  try {
    return { version: 2, parents: delegatedParents() };
  } catch (error) {
    if (!['EACCES', 'EPERM', 'EBUSY', 'EROFS', 'ENOENT', 'ENOTSUP'].includes(codeOf(error) ?? ''))
      throw error;
    return { version: 2, parents: {} };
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

function parentFolders({ parents }: Delegation): string[] {
  return [...new Set(Object.values(parents))].filter((folder) => folder !== undefined);
}

/** A process id means nothing outside its namespace, and several namespaces may share the groups. */
function namePrefix(): string {
  return `trvs-${fs.statSync('/proc/self/ns/pid').ino}`;
}

let found: Delegation | undefined;
let made = 0;

/** It is looked for once, and the groups of dead servers are then removed. */
export function delegation(): Delegation {
  if (found) return found;
  found = findDelegation();
  for (const parent of parentFolders(found)) {
    const pattern = new RegExp(`^${namePrefix()}-(\\d+)-\\d+$`);
    for (const name of fs.readdirSync(parent)) {
      const owner = pattern.exec(name)?.[1];
      if (owner && !isRunning(Number(owner))) removeIfEmpty(path.join(parent, name));
    }
  }
  return found;
}

function counterIn(file: string, name: string): number {
  return Number(new RegExp(`^${name} (\\d+)`, 'm').exec(fs.readFileSync(file, 'utf8'))?.[1] ?? 0);
}

/** Counters that only grow. */
export interface GroupEvents {
  /** Processes that the kernel killed for want of memory: in the group, or on the whole host without one. */
  memoryKills: number;
  refusedForks: number;
}

/** Hard caps behind the watchdog's, and an equal share of the processors. Without delegation it holds nothing. */
export class ControlGroup {
  /** A process joins by writing 0 to each of these. */
  readonly doors: string[];
  private readonly name = `${namePrefix()}-${process.pid}-${made++}`;
  private readonly delegation = delegation();
  private readonly folders = parentFolders(this.delegation).map((parent) => `${parent}/${this.name}`);
  private readonly memory = this.folderOf('memory');
  private readonly pids = this.folderOf('pids');
  private readonly isVersion2 = this.delegation.version === 2;

  constructor(private readonly caps: { memory: number; processes: number }) {
    this.doors = this.folders.map((folder) => `${folder}/${this.isVersion2 ? 'cgroup.procs' : 'tasks'}`);
    for (const folder of this.folders) {
      // A service manager takes the controllers back at a reload, unless the unit delegates them.
      if (this.isVersion2) handDown(path.dirname(folder), Object.keys(this.delegation.parents));
      fs.mkdirSync(folder, { recursive: true });
    }
    if (this.pids) fs.writeFileSync(`${this.pids}/pids.max`, String(caps.processes));
    if (!this.memory) return;
    const [cap, swap] = this.isVersion2 ? ['max', 'swap.max'] : ['limit_in_bytes', 'swappiness'];
    fs.writeFileSync(`${this.memory}/memory.${cap}`, String(caps.memory));
    if (fs.existsSync(`${this.memory}/memory.${swap}`))
      fs.writeFileSync(`${this.memory}/memory.${swap}`, '0');
  }

  /** All that is charged to it, cached files included. */
  memoryInUse(): number | undefined {
    const file = this.isVersion2 ? 'current' : 'usage_in_bytes';
    return this.memory ? Number(fs.readFileSync(`${this.memory}/memory.${file}`, 'utf8')) : undefined;
  }

  events(): GroupEvents {
    const kills = this.memory && `${this.memory}/memory.${this.isVersion2 ? 'events' : 'oom_control'}`;
    return {
      memoryKills: counterIn(kills ?? '/proc/vmstat', 'oom_kill'),
      refusedForks: this.pids ? counterIn(`${this.pids}/pids.events`, 'max') : 0,
    };
  }

  /** Whether the kernel killed a process for this group's own cap. Such a group is not used again. */
  ranOutOfMemory(): boolean {
    if (!this.memory || !fs.existsSync(this.memory) || this.events().memoryKills === 0) return false;
    if (this.isVersion2) return counterIn(`${this.memory}/memory.events`, 'oom') > 0;
    const peak = Number(fs.readFileSync(`${this.memory}/memory.max_usage_in_bytes`, 'utf8'));
    return peak >= 0.99 * this.caps.memory;
  }

  async remove(): Promise<void> {
    // The last processes take a moment to leave. What stays is removed by the next start.
    for (let tries = 0; tries < 100 && !this.folders.every(removeIfEmpty); tries++) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  }

  private folderOf(controller: Controller): string | undefined {
    const parent = this.delegation.parents[controller];
    return parent && `${parent}/${this.name}`;
  }
}
