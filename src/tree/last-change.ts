// When anything under a folder last changed. A walk finds it out, and the answer stands until a watcher speaks.
import fs from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { isShortage } from '../core/errors.js';
import { inSlices, type Steps } from '../core/slices.js';
import { entriesOf } from './folder.js';

const MAX_WATCHERS = 20_000;
/** Watchers hear nothing of another machine's writes, so a walk is repeated when that costs little. */
const TRUSTED_FOR = { leastMs: 60_000, walks: 500 };

/** The least recently used first. */
const walks = new Map<string, Walk>();
let watcherCount = 0;

function statOf(file: string, stat = fs.lstatSync): fs.Stats | undefined {
  try {
    return stat(file);
  } catch (error) {
    if (isShortage(error)) throw error;
    return undefined;
  }
}

class Walk {
  readonly startedAt = performance.now();
  readonly lastChange: Promise<number>;
  isDone = false;
  private trustedUntil = Number.POSITIVE_INFINITY;
  private readonly watchers: fs.FSWatcher[] = [];

  constructor(
    root: string,
    except: string[],
    readonly rootIdentity: string,
  ) {
    this.lastChange = inSlices(this.walk(root, except));
  }

  get stillHolds(): boolean {
    return performance.now() < this.trustedUntil;
  }

  end(): void {
    this.trustedUntil = 0;
    watcherCount -= this.watchers.length;
    for (const watcher of this.watchers.splice(0)) watcher.close();
  }

  private *walk(root: string, except: string[]): Steps<number> {
    let newest = statOf(root, fs.statSync)?.ctimeMs ?? 0;
    const folders = [root];
    try {
      for (const folder of folders) {
        this.watch(folder);
        for (const entry of entriesOf(folder)) {
          const file = `${folder}/${entry.name}`;
          if (except.includes(file)) continue;
          newest = Math.max(newest, statOf(file)?.ctimeMs ?? 0);
          if (entry.isDirectory()) folders.push(file);
          yield;
        }
      }
    } catch (error) {
      this.end();
      throw error;
    } finally {
      this.isDone = true;
    }
    const life = Math.max(TRUSTED_FOR.leastMs, TRUSTED_FOR.walks * (performance.now() - this.startedAt));
    this.trustedUntil = Math.min(this.trustedUntil, performance.now() + life);
    return newest;
  }

  private watch(folder: string): void {
    if (watcherCount >= MAX_WATCHERS) forgetOldest();
    if (watcherCount >= MAX_WATCHERS) this.end();
    if (!this.stillHolds) return;
    const end = (): void => this.end();
    try {
      this.watchers.push(fs.watch(folder, { persistent: false }, end).on('error', end));
      watcherCount++;
    } catch {
      // Then every question gets a walk of its own.
      this.end();
    }
  }
}

function forgetOldest(): void {
  for (const [key, walk] of walks) {
    if (watcherCount < MAX_WATCHERS) return;
    if (!walk.isDone) continue;
    walk.end();
    walks.delete(key);
  }
}

/** The latest change time of a folder and all that is in it, in milliseconds. A removal dates its folder. */
export async function lastChangeUnder(root: string, except: string[] = []): Promise<number> {
  const askedAt = performance.now();
  const key = [root, ...except].join('\0');
  for (;;) {
    // What a watcher has heard already is read in the next turn.
    await nextTurn();
    const stat = statOf(root, fs.statSync);
    const identity = `${stat?.ino}:${stat?.ctimeMs}`;
    let walk = walks.get(key);
    if (walk?.rootIdentity !== identity) walk?.end();
    const answers = (one: Walk): boolean => one.stillHolds || one.startedAt >= askedAt;
    if (!walk || (walk.isDone && !answers(walk))) {
      walk?.end();
      walk = new Walk(root, except, identity);
    }
    walks.delete(key);
    walks.set(key, walk);
    const lastChange = await walk.lastChange;
    if (answers(walk)) return lastChange;
  }
}
