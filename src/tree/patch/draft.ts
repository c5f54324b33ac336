import type { Change, FileContent, FileMode, TreeView } from '../files.js';
import type { Budget } from './limits.js';

type Contents = Map<string, FileContent | null>;

/** A tree with the sections so far applied. The tree itself is never written. */
export class Draft {
  private readonly originals: Contents = new Map();
  private readonly written: Contents = new Map();
  /** What the paths that the current commit wrote held before it. */
  private readonly beforeCommit: Contents = new Map();

  constructor(
    private readonly tree: TreeView,
    private readonly budget: Budget,
  ) {}

  modeOf(path: string): FileMode | undefined {
    return this.written.has(path) ? this.written.get(path)?.mode : this.tree.modeOf(path);
  }

  hasFolder(path: string): boolean {
    return this.tree.countUnder(path) > 0;
  }

  read(path: string): FileContent | null {
    return this.written.has(path) ? (this.written.get(path) ?? null) : this.original(path);
  }

  /** Git's renames and copies start from the commit's parent, whatever the order of its sections. */
  readBeforeCommit(path: string): FileContent | null {
    return this.beforeCommit.has(path) ? (this.beforeCommit.get(path) ?? null) : this.read(path);
  }

  write(path: string, content: FileContent | null): void {
    if (!this.beforeCommit.has(path)) this.beforeCommit.set(path, this.read(path));
    this.written.set(path, content);
  }

  startCommit(): void {
    this.beforeCommit.clear();
  }

  /** What differs from the tree, sorted by path. */
  changes(): Change[] {
    return [...this.written]
      .filter(([path, content]) => !isSame(this.original(path), content))
      .map(([path, content]) => ({ path, content }))
      .sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  private original(path: string): FileContent | null {
    if (!this.originals.has(path)) {
      const content = this.tree.read(path) ?? null;
      this.budget.spend('bytesRead', content?.bytes.length ?? 0);
      this.originals.set(path, content);
    }
    return this.originals.get(path) ?? null;
  }
}

function isSame(a: FileContent | null, b: FileContent | null): boolean {
  return a && b ? a.mode === b.mode && a.bytes.equals(b.bytes) : a === b;
}
