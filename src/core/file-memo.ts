import fs from 'node:fs';
import { LRUCache } from 'lru-cache';

interface Remembered<T> {
  value: T;
  stat: fs.Stats;
}

function isUnchanged(before: fs.Stats, now: fs.Stats): boolean {
  if (before.size !== now.size || before.mtimeMs !== now.mtimeMs) return false;
  // Making or removing a hard link moves the change time too, and leaves the bytes alone.
  return before.ctimeMs === now.ctimeMs || before.nlink !== now.nlink;
}

/** Remembers what was derived from a file, under any of its links, until the file changes. */
export class FileMemo<T> {
  private readonly known: LRUCache<string, Remembered<T>>;

  constructor(capacity: number, weigh: (value: T) => number = () => 1) {
    // The cap lets the heaviest value in too, so that it is not derived again at each use.
    const sizeCalculation = ({ value }: Remembered<T>): number => Math.min(weigh(value) + 1, capacity / 2);
    this.known = new LRUCache({ maxSize: capacity, sizeCalculation });
  }

  get(file: string, derive: () => T): T {
    const { value, remember } = this.look(file);
    return value ?? remember(derive());
  }

  /** For a value that takes a while to derive. It is remembered for the file as that is now. */
  look(file: string): { value: T | undefined; remember(value: T): T } {
    const stat = fs.statSync(file);
    const key = `${stat.dev}:${stat.ino}:${stat.birthtimeMs}`;
    const known = this.known.get(key);
    const holds = known && isUnchanged(known.stat, stat);
    if (holds) known.stat = stat;
    const remember = (value: T): T => {
      this.known.set(key, { value, stat });
      return value;
    };
    return { value: holds ? known.value : undefined, remember };
  }
}
