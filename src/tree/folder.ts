import fs from 'node:fs';
import { codeOf, isShortage, TrvsError } from '../core/errors.js';
import { formatSize, GiB, MiB } from '../core/sizes.js';
import { atOnce, type Steps } from '../core/slices.js';
import { ancestorsOf, type FileContent, type FileMode, pathProblem } from './files.js';

export const MAX_FILE_BYTES = GiB;
// One time for every file, so that no build tool sees an order among them.
const FILE_TIME = new Date('2000-01-01T00:00:00Z');

/** The user and group id that written files get, when it is not the writer's own. */
export type Owner = number | undefined;

function unsupported(file: string, problem: string): TrvsError {
  return new TrvsError('LAYER_FILE_UNSUPPORTED', `${file} ${problem}. Rename or remove it.`, { file });
}

/** A folder's entries; none when it is missing, unreadable or a file. */
export function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (isShortage(error)) throw error;
    return [];
  }
}

export function isFolder(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isDirectory();
}

export function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/** Every file and symlink under a folder, outside `.git`. */
export function* walkFolder(root: string, prefix = ''): Generator<string> {
  for (const entry of fs.readdirSync(`${root}/${prefix}`, { withFileTypes: true })) {
    if (entry.name === '.git') continue;
    const path = prefix + entry.name;
    const garbled =
      entry.name.includes('\ufffd') && !fs.lstatSync(`${root}/${path}`, { throwIfNoEntry: false });
    const problem = garbled ? 'has a name that is not UTF-8' : pathProblem(path);
    if (problem) throw unsupported(`${root}/${path}`, problem);
    if (entry.isDirectory()) yield* walkFolder(root, `${path}/`);
    else if (entry.isFile() || entry.isSymbolicLink()) yield path;
    else throw unsupported(`${root}/${path}`, 'is neither a file, a folder nor a symlink');
  }
}

export function listFolder(root: string): string[] {
  return [...walkFolder(root)].sort();
}

const reused = Buffer.allocUnsafe(MiB);

/** Reads a file, or a symlink itself. A file's bytes are valid only until the next call. */
export function borrowContent(file: string): FileContent {
  let descriptor: number;
  try {
    descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  } catch (error) {
    if (codeOf(error) !== 'ELOOP') throw error;
    return { mode: 'symlink', bytes: fs.readlinkSync(file, 'buffer') };
  }
  try {
    const { mode, size } = fs.fstatSync(descriptor);
    if (size > MAX_FILE_BYTES) throw unsupported(file, `is larger than ${formatSize(MAX_FILE_BYTES)}`);
    // Most files are small, and memory of their own would cost more than the read.
    const length = size <= reused.length ? fs.readSync(descriptor, reused, 0, size, 0) : undefined;
    const bytes = length === size ? reused.subarray(0, size) : fs.readFileSync(descriptor);
    return { mode: mode & 0o100 ? 'executable' : 'file', bytes };
  } finally {
    fs.closeSync(descriptor);
  }
}

/** A regular file's bytes, a little at a time. Each piece is valid until anything else is read here. */
export function* borrowPieces(file: string): Generator<Buffer> {
  const descriptor = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW);
  try {
    for (let length = fs.readSync(descriptor, reused); length > 0; length = fs.readSync(descriptor, reused))
      yield reused.subarray(0, length);
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readContent(file: string): FileContent {
  const { mode, bytes } = borrowContent(file);
  return { mode, bytes: Buffer.from(bytes) };
}

export function isSameContent(a: FileContent | undefined, b: FileContent | undefined): boolean {
  return a !== undefined && b !== undefined && a.mode === b.mode && a.bytes.equals(b.bytes);
}

/** The bytes that a folder takes on the disk. A file with several links in it counts once. */
export function* measureDiskUse(file: string, seen = new Set<number>()): Steps<number> {
  const stat = fs.lstatSync(file, { throwIfNoEntry: false });
  if (!stat || seen.has(stat.ino)) return 0;
  if (stat.nlink > 1) seen.add(stat.ino);
  let bytes = stat.blocks * 512;
  for (const { name } of stat.isDirectory() ? entriesOf(file) : [])
    bytes += yield* measureDiskUse(`${file}/${name}`, seen);
  yield;
  return bytes;
}

export function diskUse(root: string): number {
  return atOnce(measureDiskUse(root));
}

/** Fills an empty folder, with modes that owe nothing to the umask. It never writes through a symlink. */
export class FolderWriter {
  private readonly folders = new Set<string>();

  constructor(
    readonly root: string,
    private readonly owner?: Owner,
  ) {}

  /** Makes a folder whose parent exists; '' is the root itself. */
  makeFolder(path: string): void {
    const folder = `${this.root}/${path}`;
    fs.mkdirSync(folder);
    fs.chmodSync(folder, 0o755);
    if (this.owner !== undefined) fs.chownSync(folder, this.owner, this.owner);
    this.folders.add(path);
  }

  /** Makes the folders above a path, and returns its place on the disk. */
  place(path: string): string {
    for (const folder of ancestorsOf(path)) if (!this.folders.has(folder)) this.makeFolder(folder);
    return `${this.root}/${path}`;
  }

  write(path: string, { mode, bytes }: FileContent, time: Date | null = FILE_TIME): void {
    atOnce(this.writePieces(path, mode, [bytes], time));
  }

  *writePieces(path: string, mode: FileMode, pieces: Iterable<Buffer>, time: Date | null = FILE_TIME): Steps {
    const file = this.place(path);
    if (mode === 'symlink') {
      fs.symlinkSync(Buffer.concat([...pieces]), file);
      if (this.owner !== undefined) fs.lchownSync(file, this.owner, this.owner);
      return;
    }
    const descriptor = fs.openSync(file, 'wx');
    try {
      for (const piece of pieces) yield fs.writeFileSync(descriptor, piece);
      fs.fchmodSync(descriptor, mode === 'executable' ? 0o755 : 0o644);
      if (this.owner !== undefined) fs.fchownSync(descriptor, this.owner, this.owner);
      if (time) fs.futimesSync(descriptor, time, time);
    } finally {
      fs.closeSync(descriptor);
    }
  }
}
