// Lays an image's layers over each other in memory, and writes the result as one folder of hard links. So a run
// mounts no layer, and nothing is ever written through a symlink.
import fs from 'node:fs';
import { codeOf, TrvsError } from '../../core/errors.js';
import type { Steps } from '../../core/slices.js';
import { type FileContent, textFile } from '../../tree/files.js';
import type { FolderWriter } from '../../tree/folder.js';
import { LAYER_INDEX, type LayerEntry, MAX_IMAGE_ENTRIES } from './layer-index.js';

const WHITEOUT = '.wh.';
const OPAQUE = '.wh..wh..opq';
const MAX_LINKS = 40;
const MAX_PATH_BYTES = 3000;
/** The history of a repository can hold the fix. */
const HISTORY = /\.git$/;
/** The sandbox has its own. */
const NOT_FROM_IMAGE = ['dev', 'proc', 'run', 'sys', 'tmp'];
const ACCOUNTS = { passwd: 'root:x:0:0:root:/root:/bin/sh\n', group: 'root:x:0:\n' };

type Folder = Map<string, Node>;
type Node = Folder | { file: string; size: number } | { content: FileContent };

function targetOf(node: Node | undefined): string | undefined {
  return node && 'content' in node && node.content.mode === 'symlink'
    ? node.content.bytes.toString()
    : undefined;
}

function tooLarge(problem: string): TrvsError {
  return new TrvsError('IMAGE_INVALID', `The image has ${problem}.`);
}

export class ImageTree {
  private readonly top: Folder = new Map();
  private count = 0;

  /** A layer's whiteouts delete from the layers below it only, wherever in the archive they stand. */
  *add(layer: string): Steps {
    const entries: LayerEntry[] = JSON.parse(fs.readFileSync(`${layer}/${LAYER_INDEX}`, 'utf8'));
    const folders = new Set(
      entries.flatMap(([kind, path]) => (kind === 'folder' ? split(path).join('/') : [])),
    );
    for (const [, path] of entries) {
      const [above, name] = split(path);
      if (!name.startsWith(WHITEOUT)) continue;
      // A folder of this layer takes the place of a symlink, whose target keeps its files.
      const folder = this.folderAt(above, false, folders.has(split(above).join('/')));
      if (name === OPAQUE) folder?.clear();
      else folder?.delete(name.slice(WHITEOUT.length));
    }
    for (const [number, entry] of entries.entries()) {
      this.put(entry, `${layer}/${number}`);
      yield;
    }
  }

  /** Makes the places that the sandbox mounts on, and the accounts that programs look up. */
  furnish(): void {
    for (const name of NOT_FROM_IMAGE) this.top.delete(name);
    for (const folder of ['root', 'var/tmp']) this.folderAt(folder, true);
    const etc = this.folderAt('etc', true);
    for (const name of ['hosts', 'hostname', 'resolv.conf']) etc?.set(name, { content: textFile('') });
    for (const [name, text] of Object.entries(ACCOUNTS))
      if (!etc?.has(name)) etc?.set(name, { content: textFile(text) });
  }

  /** Adds each file's absolute path and size to `listing`, and each folder's path, which ends in a slash. */
  *write(writer: FolderWriter, listing: [string, number][]): Steps {
    const folders: [string, Folder][] = [['', this.top]];
    for (const [above, folder] of folders) {
      for (const [name, node] of folder) {
        const path = `${above}/${name}`;
        if (Buffer.byteLength(path) > MAX_PATH_BYTES || Buffer.byteLength(name) > 255)
          throw tooLarge(`a path that is too long, in ${above.slice(0, 100)}`);
        if (node instanceof Map) {
          if (HISTORY.test(name) && node.has('HEAD')) continue;
          writer.makeFolder(`files${path}`);
          folders.push([path, node]);
          listing.push([`${path}/`, 0]);
        } else if ('content' in node) writer.write(`files${path}`, node.content);
        else {
          link(node.file, `${writer.root}/files${path}`);
          listing.push([path, node.size]);
        }
        yield;
      }
    }
  }

  private put(entry: LayerEntry, file: string): void {
    const [above, name] = split(entry[1]);
    if (['', '.', '..'].includes(name) || name.startsWith(WHITEOUT) || entry.join().includes('\0')) return;
    const folder = this.folderAt(above, true);
    const node = this.nodeOf(entry, file, folder?.get(name));
    if (node) this.set(folder, name, node);
  }

  private nodeOf([kind, , more]: LayerEntry, file: string, old: Node | undefined): Node | undefined {
    if (kind === 'folder') return old instanceof Map ? old : new Map();
    if (kind === 'file') return { file, size: more };
    if (kind === 'symlink')
      return more ? { content: { mode: 'symlink', bytes: Buffer.from(more) } } : undefined;
    const [above, name] = split(more);
    const linked = this.folderAt(above, false)?.get(name);
    return linked instanceof Map ? undefined : linked;
  }

  private set(folder: Folder | undefined, name: string, node: Node): void {
    if (!folder?.has(name) && ++this.count > MAX_IMAGE_ENTRIES)
      throw tooLarge(`more than ${MAX_IMAGE_ENTRIES} files`);
    folder?.set(name, node);
  }

  /** Symlinks and `..` are followed as a program inside the image would, so no path leaves it. */
  private folderAt(path: string, makes: boolean, isLiteral = false): Folder | undefined {
    const [way, names] = [[this.top], path.split('/').reverse()];
    for (let links = 0, name = names.pop(); name !== undefined; name = names.pop()) {
      const here = way.at(-1) as Folder;
      if (name === '..' && way.length > 1) way.pop();
      if (name === '..' || name === '.' || name === '') continue;
      const target = targetOf(here.get(name));
      if (target !== undefined) {
        if (isLiteral || ++links > MAX_LINKS) return undefined;
        if (target.startsWith('/')) way.length = 1;
        names.push(...target.split('/').reverse());
        continue;
      }
      if (!(here.get(name) instanceof Map)) {
        if (!makes) return undefined;
        this.set(here, name, new Map());
      }
      way.push(here.get(name) as Folder);
    }
    return way.at(-1);
  }
}

function split(path: string): [above: string, name: string] {
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  const name = names.pop() ?? '';
  return [names.join('/'), name];
}

/** A file that very many images share can run out of links. */
function link(source: string, file: string): void {
  try {
    fs.linkSync(source, file);
  } catch (error) {
    if (codeOf(error) !== 'EMLINK') throw error;
    const { uid, gid, mtime } = fs.statSync(source);
    fs.copyFileSync(source, file);
    fs.chownSync(file, uid, gid);
    fs.utimesSync(file, mtime, mtime);
  }
}
