// Files that stay readable after they are deleted, as a package's are when it is packed over while it is served.
import fs from 'node:fs';

const held = new Map<string, { descriptor: number; holders: number }>();

/** A quarter of what this process may open. Nothing is held where there is no /proc to reach it by. */
function capacity(): number {
  const limits = fs.existsSync('/proc/self/limits') ? fs.readFileSync('/proc/self/limits', 'utf8') : '';
  return Number(/^Max open files\s+(\d+)/m.exec(limits)?.[1] ?? 0) / 4;
}

/** Holds as many as it can, and gives the way to let them go. */
export function holdFiles(files: string[]): () => void {
  const mine = files.filter((file) => fs.existsSync(file)).slice(0, Math.max(0, capacity() - held.size));
  for (const file of mine) {
    const entry = held.get(file) ?? { descriptor: fs.openSync(file, 'r'), holders: 0 };
    entry.holders++;
    held.set(file, entry);
  }
  return () => {
    for (const file of mine.splice(0)) {
      const entry = held.get(file);
      if (!entry || --entry.holders > 0) continue;
      fs.closeSync(entry.descriptor);
      held.delete(file);
    }
  };
}

/** The path to read a file by: its own while it is there. This suits files that are named for their content. */
export function readablePath(file: string): string {
  const entry = held.get(file);
  return entry && !fs.existsSync(file) ? `/proc/${process.pid}/fd/${entry.descriptor}` : file;
}
