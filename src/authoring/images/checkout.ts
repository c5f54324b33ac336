// The project as an image has it, with what installing and building it left there.
import fs from 'node:fs';
import { posix } from 'node:path';
import ignore from 'ignore';
import { LRUCache } from 'lru-cache';
import { decodeText } from '../../core/text.js';
import { filesOfKind } from '../../ecosystems/registry.js';
import { ImageCache } from '../../execution/images/cache.js';
import type { ImageRoot } from '../../execution/images/root.js';
import { covering } from '../../task/protection.js';
import { readImage } from '../../toolchain/image/sources.js';
import type { ImageAddress } from '../../toolchain/toolchain.js';
import { ancestorsOf, countByFolder, isWithin, type ListedTree } from '../../tree/files.js';
import { listFolder } from '../../tree/folder.js';
import { FolderReader } from '../../tree/folder-snapshot.js';
import { NO_FILES, type Snapshot } from '../../tree/snapshot.js';
import type { Dependency } from '../importing/dependencies.js';
import { type Answer, GiveawayFinder } from './giveaways.js';

const checkouts = new LRUCache<string, ImageCheckout>({ max: 4 });

/** Whether the .gitignore files of a tree cover a path. */
function ignoredBy(tree: ListedTree): (path: string) => boolean {
  const files = [...tree.paths()].filter((path) => posix.basename(path) === '.gitignore');
  const rules = new Map(
    files.map((file) => {
      const text = decodeText(tree.read(file)?.bytes as Buffer);
      return [posix.dirname(file), ignore({ ignorecase: false, allowRelativePaths: true }).add(text)];
    }),
  );
  return (path) =>
    ['.', ...ancestorsOf(path)].some((folder) =>
      rules.get(folder)?.ignores(folder === '.' ? path : path.slice(folder.length + 1)),
    );
}

/** The outermost folders of other people's packages, among those that hold some files. */
function installedFolders(paths: string[]): string[] {
  const [names, marks] = [new Set(filesOfKind('installed')), new Set(filesOfKind('litterMarks'))];
  const all = [...countByFolder(paths).keys(), ...paths];
  const found = new Set([
    ...all.filter((path) => marks.has(posix.basename(path)) && path.includes('/')).map(posix.dirname),
    ...[...countByFolder(paths).keys()].filter((folder) => names.has(posix.basename(folder))),
  ]);
  return [...found].filter((folder) => !ancestorsOf(folder).some((outer) => found.has(outer))).sort();
}

export class ImageCheckout {
  /** With no history, no byte code and no dependency folder. */
  readonly tree: Snapshot;
  readonly dependencies: Dependency[];
  private readonly isIgnored: (path: string) => boolean;
  private readonly finder: GiveawayFinder;

  private constructor(
    readonly root: ImageRoot,
    /** Undefined for an image that has no project. */
    readonly workdir: string | undefined,
  ) {
    const folder = workdir && root.folder.content + workdir;
    const [reader, isCache] = [new FolderReader(), covering(filesOfKind('caches'))];
    const all = folder
      ? reader.readFiles(
          folder,
          listFolder(folder).filter((path) => !isCache(path)),
        )
      : NO_FILES;
    this.isIgnored = ignoredBy(all);
    const untracked = [...all.paths()].filter(this.isIgnored);
    const installed = installedFolders(untracked);
    const inside = (at: string): string[] => [...all.paths()].filter((path) => isWithin(path, at));
    this.dependencies = installed.map((at) => {
      const names = inside(at).map((path) => path.slice(at.length + 1));
      return { at, tree: reader.readFiles(`${folder}/${at}`, names), leftOut: [] };
    });
    this.tree = all.without(installed.flatMap(inside));
    const loose = [...this.tree.files].filter(
      ([path]) => /\.(?:patch|diff)$/.test(path) || this.isIgnored(path),
    );
    const folders = [...countByFolder(loose.map(([path]) => path)).keys()].filter(
      (one) => one && this.isIgnored(`${one}/`),
    );
    const sizes = new Map([
      ...loose.map(([path, { size }]) => [`${workdir}/${path}`, size] as const),
      ...folders.map((one) => [`${workdir}/${one}/`, 0] as const),
    ]);
    this.finder = new GiveawayFinder(
      sizes,
      workdir ?? '',
      (path) => all.read(this.relative(path))?.bytes as Buffer,
    );
  }

  /** The project lies in `given`, or else in the image's own working folder or the first of some usual ones. */
  static async open(
    address: ImageAddress,
    given: string | undefined,
    usual: string[] = [],
  ): Promise<ImageCheckout> {
    const root = await ImageCache.current.rootOf(address);
    const own = (await readImage(address)).workdir;
    const workdir = (given ? [given] : [own ?? [], ...usual].flat())
      .flatMap((folder) => root.realPath(folder) ?? [])
      .filter((folder) => folder !== '/' && (folder !== '/root' || given) && root.kindAt(folder) === 'folder')
      .find((folder) => fs.readdirSync(root.folder.content + folder).length > 0);
    const key = `${root.folder.home} ${workdir}`;
    const known = checkouts.get(key);
    const checkout = known?.root === root ? known : new ImageCheckout(root, workdir);
    checkouts.set(key, checkout);
    return checkout;
  }

  /** What git ignores here, for a subject that comes from elsewhere. */
  builtFor(subject: Snapshot): Snapshot {
    return this.tree.only(
      [...this.tree.paths()].filter((path) => !subject.modeOf(path) && this.isIgnored(path)),
    );
  }

  /** A subject, without the files from here that would give its answer away. */
  withoutGiveaways(answer: Answer & { subject: Snapshot }): Snapshot {
    const own = new Set([...answer.solution, ...answer.hidden].map(({ path }) => path));
    const found = this.finder.find(answer, true).map((path) => this.relative(path));
    if (found.length === 0) return answer.subject;
    const isFound = (path: string): boolean => !own.has(path) && found.some((one) => isWithin(path, one));
    return answer.subject.without([...answer.subject.paths()].filter(isFound));
  }

  private relative(path: string): string {
    return path.slice((this.workdir ?? '').length + 1);
  }
}
