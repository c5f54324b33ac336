import fs from 'node:fs';
import path from 'node:path';
import lockfile from 'proper-lockfile';
import { writeFileAtomic } from '../../core/atomic.js';
import { TrvsError } from '../../core/errors.js';
import { isRunning } from '../../core/processes.js';
import { SOURCE_FILE } from '../source-schema.js';
import { type Dependency, isFolder } from './dependencies.js';
import { type ListedTask, listedTasks, sourceWith } from './source-file.js';
import { type TaskEntry, writeFolder } from './task-entry.js';

const STAGE_NAME = /^\.trvs-adding-(\d+)-\w+$/;
/** Saving costs more as trvs.yaml grows, so it waits until this many times its last cost has gone by. */
const SAVE_SPACING = 20;

export function nameTaken(name: string, folder: string): TrvsError {
  const message = `${path.join(folder, SOURCE_FILE)} already has a task named ${name}. Choose another name.`;
  return new TrvsError('TASK_EXISTS', message, { task: name });
}

function remove(folder: string): void {
  fs.rmSync(folder, { recursive: true, force: true });
}

/** Clears what a killed run left. */
function sweep(folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    const owner = STAGE_NAME.exec(name)?.[1];
    const stage = path.join(folder, name);
    const isMine = (): boolean => fs.lstatSync(stage, { throwIfNoEntry: false })?.uid === process.getuid?.();
    if (owner && !isRunning(Number(owner)) && isMine()) remove(stage);
  }
}

/** An environment's source, which need not exist yet, and a folder where new tasks wait until they are proved. */
export class StagedSource {
  readonly folder: string;
  readonly stage: string;
  /** The tasks that it had at the start. */
  readonly listed: ListedTask[];
  private readonly stored = new Map<Dependency, string>();
  private readonly reserved = new Set<string>();
  private waiting: TaskEntry[] = [];
  private saveAt = 0;

  constructor(given: string) {
    this.folder = path.resolve(given);
    let home = this.folder;
    while (!fs.existsSync(home)) home = path.dirname(home);
    if (!isFolder(home))
      throw new TrvsError('USAGE_INVALID', `${home} is a file. Name the folder of an environment.`);
    this.listed = listedTasks(this.folder);
    sweep(home);
    this.stage = fs.mkdtempSync(path.join(home, `.trvs-adding-${process.pid}-`));
    process.on('exit', this.discard);
  }

  readonly discard = (): void => {
    process.off('exit', this.discard);
    remove(this.stage);
  };

  /** A place for a task's files, from `folder` and `stage` alike. What is there already is never replaced. */
  reserveFolder(name: string): string {
    let place = `tasks/${name}`;
    const isTaken = (): boolean =>
      this.reserved.has(place.toLowerCase()) || fs.existsSync(path.join(this.folder, place));
    for (let count = 2; isTaken(); count++) place = `tasks/${name}-${count}`;
    this.reserved.add(place.toLowerCase());
    return place;
  }

  /** Gives the place of the one copy of a dependency. */
  store(dependency: Dependency): string {
    const place = this.stored.get(dependency) ?? `deps/${dependency.storedName()}`;
    this.stored.set(dependency, place);
    if (fs.existsSync(path.join(this.stage, place))) return place;
    if (fs.existsSync(path.join(this.folder, place))) this.linkFromStage(place);
    else writeFolder(path.join(this.stage, place), dependency.files());
    return place;
  }

  drop(place: string): void {
    remove(path.join(this.stage, place));
  }

  keep(entry: TaskEntry): void {
    this.waiting.push(entry);
  }

  async saveIfDue(): Promise<void> {
    if (performance.now() >= this.saveAt) await this.save();
  }

  /** Moves the waiting tasks' files into place, and only then lists them. */
  async save(): Promise<void> {
    const entries = this.waiting.splice(0);
    if (entries.length === 0) return;
    const start = performance.now();
    fs.mkdirSync(this.folder, { recursive: true });
    const given = path.join(this.folder, SOURCE_FILE);
    const file = fs.existsSync(given) ? fs.realpathSync(given) : given;
    const retries = { retries: 1200, factor: 1, minTimeout: 50 };
    const release = await lockfile.lock(file, { realpath: false, retries, onCompromised: () => {} });
    try {
      const names = new Set(listedTasks(this.folder).map(({ name }) => name));
      const twin = entries.find(({ name }) => names.has(name));
      if (twin) throw nameTaken(twin.name, this.folder);
      const text = sourceWith(this.folder, entries);
      for (const entry of entries) this.install(entry);
      await writeFileAtomic(file, text, fs.statSync(file, { throwIfNoEntry: false })?.mode);
    } finally {
      await release().catch(() => {});
    }
    this.saveAt = performance.now() + SAVE_SPACING * (performance.now() - start);
  }

  private install({ subject, dependencies = {} }: TaskEntry): void {
    for (const place of Object.values(dependencies)) {
      if (fs.existsSync(path.join(this.folder, place))) continue;
      this.moveOutOfStage(place);
      this.linkFromStage(place);
    }
    this.moveOutOfStage(path.dirname(subject));
  }

  private moveOutOfStage(place: string): void {
    fs.mkdirSync(path.join(this.folder, path.dirname(place)), { recursive: true });
    fs.renameSync(path.join(this.stage, place), path.join(this.folder, place));
  }

  private linkFromStage(place: string): void {
    fs.mkdirSync(path.join(this.stage, path.dirname(place)), { recursive: true });
    fs.symlinkSync(path.join(this.folder, place), path.join(this.stage, place));
  }
}
