import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import type * as z from 'zod';
import { SOURCE_FILE } from '../authoring/source-schema.js';
import { checksumOf, hasOwnId, parseDocument } from '../core/documents.js';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { Remembered } from '../core/memo.js';
import { MiB } from '../core/sizes.js';
import { patchId } from '../scoring/receipt.js';
import { Task } from '../task/task.js';
import { readTaskFile } from '../task/task-file.js';
import {
  BUNDLE_FILE,
  type Bundle,
  bundleSchema,
  INVENTORY_FILE,
  type Inventory,
  inventorySchema,
  LAYER_FOLDER,
  layerMember,
  solutionMember,
  type TaskEntry,
  taskMember,
} from './format.js';

function damaged(file: string, problem: string): TrvsError {
  return new TrvsError(
    'PACKAGE_DAMAGED',
    `${file} ${problem}. Restore the package from a good copy, or pack it again.`,
    { file },
  );
}

/** A packed environment on the disk. Tasks are read when they are first used. */
export class Package {
  private readonly entries = new Map<string, TaskEntry>();
  private readonly hints = new Map<string, string[]>();
  private readonly tasks = new Map<string, Task>();

  constructor(
    readonly folder: string,
    readonly bundle: Bundle,
    readonly inventory: Inventory,
  ) {
    for (const entry of bundle.tasks) this.entries.set(entry.name, entry).set(entry.task_id, entry);
    for (const { tasks, hints } of inventory.toolchains) for (const id of tasks) this.hints.set(id, hints);
  }

  /** Host folders that hold hidden tests or solutions. */
  get secrets(): string[] {
    return [this.folder, ...this.inventory.out_of_sight];
  }

  entry(nameOrId: string): TaskEntry | undefined {
    return this.entries.get(nameOrId);
  }

  /** A split's tasks, in the source's order. */
  split(name: string): TaskEntry[] {
    const { splits } = this.bundle.environment;
    if (!Object.hasOwn(splits, name)) {
      throw new TrvsError(
        'PACKAGE_SPLIT_UNKNOWN',
        `The package has no split "${name}". It has: ${Object.keys(splits).join(', ')}.`,
        { split: name },
      );
    }
    const ids = new Set(splits[name]);
    return this.bundle.tasks.filter(({ task_id }) => ids.has(task_id));
  }

  task({ task_id }: TaskEntry): Task {
    let task = this.tasks.get(task_id);
    if (!task) {
      const file = path.join(this.folder, taskMember(task_id));
      const place = {
        file,
        layerFolder: path.join(this.folder, LAYER_FOLDER),
        toolchainHints: this.hints.get(task_id) ?? [],
      };
      task = new Task(readTaskFile(file, task_id, 'PACKAGE_DAMAGED'), place);
      this.tasks.set(task_id, task);
    }
    return task;
  }

  solution({ solution }: TaskEntry): Buffer {
    const patch = fs.readFileSync(path.join(this.folder, solutionMember(solution)));
    if (patchId(patch) !== solution)
      throw damaged(solutionMember(solution), 'is not the patch that its id names');
    return patch;
  }
}

function readDocument<T>(folder: string, name: string, schema: z.ZodType<T>): T {
  const file = path.join(folder, name);
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isFile()) throw damaged(name, 'is missing');
  return parseDocument(fs.readFileSync(file), schema, name, 'PACKAGE_DAMAGED');
}

function digestOfFile(file: string, buffer: Buffer): string {
  const digest = createHash('sha256');
  const descriptor = fs.openSync(file, 'r');
  for (let length = fs.readSync(descriptor, buffer); length > 0; length = fs.readSync(descriptor, buffer)) {
    digest.update(buffer.subarray(0, length));
  }
  fs.closeSync(descriptor);
  return digest.digest('hex');
}

function checkFiles(folder: string, { files }: Inventory): void {
  const unseen = new Set([INVENTORY_FILE, ...Object.keys(files)]);
  const folders = new Set([...unseen].map((name) => path.dirname(name)));
  const buffer = Buffer.allocUnsafe(MiB);
  for (const entry of fs.readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const file = path.join(entry.parentPath, entry.name);
    const name = path.relative(folder, file);
    if (entry.isDirectory() && folders.has(name)) continue;
    if (!unseen.delete(name)) throw damaged(name, 'does not belong to the package');
    if (!entry.isFile()) throw damaged(name, 'is not a regular file');
    if (name !== INVENTORY_FILE && digestOfFile(file, buffer) !== files[name])
      throw damaged(name, 'has changed');
  }
  for (const name of unseen) throw damaged(name, 'is missing');
}

/** Derives every id from the bytes, so that nothing rests on the inventory. */
function checkIds(opened: Package): void {
  const { bundle, inventory } = opened;
  if (!hasOwnId('bundle', bundle) || !hasOwnId('env', bundle.environment))
    throw damaged(BUNDLE_FILE, 'does not match its ids');
  const unnamed = new Set(Object.keys(inventory.files));
  unnamed.delete(BUNDLE_FILE);
  for (const entry of bundle.tasks) {
    try {
      const { layers } = opened.task(entry);
      for (const layer of layers) layer.verify();
      opened.solution(entry);
      for (const name of [
        taskMember(entry.task_id),
        solutionMember(entry.solution),
        ...layers.map(({ id }) => layerMember(id)),
      ])
        unnamed.delete(name);
    } catch (error) {
      throw codeOf(error) === 'PACKAGE_DAMAGED'
        ? error
        : new TrvsError('PACKAGE_DAMAGED', messageOf(error), { ...(error as TrvsError).detail });
    }
  }
  for (const name of unnamed) throw damaged(name, 'does not belong to the package');
}

function looksLikePackage(folder: string): boolean {
  return [BUNDLE_FILE, INVENTORY_FILE].some((name) => fs.existsSync(path.join(folder, name)));
}

/**
 * Opens a package, and checks every byte of it. Ids are derived afresh when `thorough`, or when this user has
 * not seen these very bytes before.
 */
export async function openPackage(given: string, { thorough = false } = {}): Promise<Package> {
  const folder = path.resolve(given);
  if (!looksLikePackage(folder)) {
    const next = fs.existsSync(path.join(folder, SOURCE_FILE))
      ? `It is a source: run trvs pack ${given} PKG first.`
      : 'Give the folder that trvs pack wrote.';
    throw new TrvsError('PACKAGE_NOT_FOUND', `${given} is not a package. ${next}`, { folder: given });
  }
  const inventory = readDocument(folder, INVENTORY_FILE, inventorySchema);
  if (inventory.checksum !== checksumOf(inventory))
    throw damaged(INVENTORY_FILE, 'does not match its checksum');
  checkFiles(folder, inventory);
  const opened = new Package(folder, readDocument(folder, BUNDLE_FILE, bundleSchema), inventory);
  const seen = new Remembered('package', inventory.checksum);
  if (thorough || !seen.read()) {
    checkIds(opened);
    await seen.write();
  }
  return opened;
}
