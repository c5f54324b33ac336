import fs from 'node:fs';
import { FolderWriter, type Owner } from '../tree/folder.js';

/** Earlier code may have left anything under the name, so it is removed and never opened. */
export function removeIfThere(file: string): void {
  if (fs.lstatSync(file, { throwIfNoEntry: false })) fs.rmSync(file, { recursive: true });
}

export function replaceFile(folder: string, name: string, text: string, owner: Owner): void {
  removeIfThere(`${folder}/${name}`);
  new FolderWriter(folder, owner).write(name, { mode: 'file', bytes: Buffer.from(text) });
}

/** A folder that commands only read. Most get the same files as the one before, and then nothing is written. */
export class InputFolder {
  private readonly held = new Map<string, string>();

  constructor(
    private readonly folder: string,
    private readonly owner?: Owner,
  ) {}

  hold(files: Record<string, string> = {}): void {
    for (const [name, text] of this.held) {
      if (files[name] === text) continue;
      this.held.delete(name);
      removeIfThere(`${this.folder}/${name}`);
    }
    for (const [name, text] of Object.entries(files)) {
      if (this.held.has(name)) continue;
      replaceFile(this.folder, name, text, this.owner);
      this.held.set(name, text);
    }
  }
}
