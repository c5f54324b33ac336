import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { codeOf } from './errors.js';
import { isRunning } from './processes.js';

const fsync = promisify(fs.fsync);

/** Flushes a file, or a folder's entries, to the disk. */
export async function flush(target: string): Promise<void> {
  const descriptor = fs.openSync(target, 'r');
  try {
    await fsync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

const flushing = new Map<string, { running: Promise<void>; next?: Promise<void> }>();

/** Flushes a folder's entries. All who ask while one flush is under way share the next. */
export function flushFolder(folder: string): Promise<void> {
  const state = flushing.get(folder);
  if (state) {
    const again = (): Promise<void> => flushFolder(folder);
    state.next ??= state.running.then(again, again);
    return state.next;
  }
  const running = flush(folder).finally(() => flushing.delete(folder));
  flushing.set(folder, { running });
  return running;
}

/** Moves a flushed file or folder into place, so that the move outlasts a power cut. */
export async function renameDurably(staged: string, target: string): Promise<void> {
  fs.renameSync(staged, target);
  await flushFolder(path.dirname(target));
}

/** An unused hidden name beside `target`: on its filesystem, so a rename is atomic. */
export function stagingPath(target: string): string {
  return path.join(
    path.dirname(target),
    `.${path.basename(target)}.${process.pid}-${randomBytes(6).toString('hex')}.tmp`,
  );
}

/** Node's own recursive form never returns under /proc, and reports a read-only disk as a missing folder. */
export function makeFolders(folder: string): void {
  if (fs.existsSync(folder)) return;
  makeFolders(path.dirname(folder));
  try {
    fs.mkdirSync(folder);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

const underWay = new Set<string>();

function discard(staged: string): void {
  fs.rmSync(staged, { recursive: true, force: true });
  if (underWay.delete(staged) && underWay.size === 0) process.off('exit', discardAll);
}

function discardAll(): void {
  for (const staged of underWay) discard(staged);
}

/** Runs `work` on a staging path beside `target`, and removes whatever it leaves there, also on an early exit. */
export async function withStaging<T>(target: string, work: (staged: string) => Promise<T>): Promise<T> {
  makeFolders(path.dirname(target));
  const staged = stagingPath(target);
  if (underWay.size === 0) process.on('exit', discardAll);
  underWay.add(staged);
  try {
    return await work(staged);
  } finally {
    discard(staged);
  }
}

/** Removes what killed processes were staging for `target`. */
export function sweepStagingFor(target: string): void {
  const folder = path.dirname(target);
  for (const name of fs.existsSync(folder) ? fs.readdirSync(folder) : []) {
    const [, of, pid] = /^\.(.*)\.(\d+)-[0-9a-f]{12}\.tmp$/.exec(name) ?? [];
    if (of === path.basename(target) && !isRunning(Number(pid))) discard(path.join(folder, name));
  }
}

/** Readers see the old content or the new, never a part. */
export function writeFileAtomic(target: string, data: string | Uint8Array, mode = 0o644): Promise<void> {
  return withStaging(target, async (staged) => {
    fs.writeFileSync(staged, data, { mode, flag: 'wx' });
    await flush(staged);
    await renameDurably(staged, target);
  });
}
