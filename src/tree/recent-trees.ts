// Thousands of tasks may each be a large repository with a small change, and their listings would not fit in memory.
import { LRUCache } from 'lru-cache';
import { Snapshot } from './snapshot.js';

const MAX_FILES = 250_000;

/** Keeps the trees that were used lately, and builds the others again when they are asked for. */
export class RecentTrees {
  private readonly built: LRUCache<() => Snapshot, Snapshot>;

  constructor(maxFiles: number = MAX_FILES) {
    this.built = new LRUCache({
      maxSize: maxFiles,
      // The cap lets a few of the largest trees in together.
      sizeCalculation: ({ files }) => Math.min(files.size + 1, Math.ceil(maxFiles / 4)),
      memoMethod: (build) => build(),
    });
  }

  /** `build` has to give the same tree every time. */
  treeOf(build: () => Snapshot): Snapshot {
    const tree = (): Snapshot => this.built.get(build) ?? this.built.memo(build);
    return new Snapshot(
      () => tree().files,
      (path) => tree().read(path)?.bytes as Buffer,
      undefined,
      (path) => tree().piecesOf(path),
    );
  }
}
