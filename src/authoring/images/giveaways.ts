// What an image holds of a task's answer: copies of the fixed files and hidden tests, patches, other releases.
import { posix } from 'node:path';
import { grouped } from '../../core/groups.js';
import { MiB } from '../../core/sizes.js';
import { ECOSYSTEMS } from '../../ecosystems/registry.js';
import { ancestorsOf, type Change, type TreeView } from '../../tree/files.js';

/** A shorter file, such as an empty one, is alike by chance. */
const LEAST_TELLING_BYTES = 32;
const MAX_PATCH_BYTES = 16 * MiB;
/** A patch by its name, or a file that lies about where a recipe would leave a script or its notes. */
const MAY_HOLD_PATCH = /\.(?:patch|diff)$|^\/(?:(?:root|home|home\/[^/]+|opt|mnt|srv|workspace)\/)?[^/]+$/;
const PATCHED_FILE = /(?:\+\+\+|diff --git a\/\S+) (?:b\/)?([^\s"\\]+)/g;

export interface Answer {
  subject: TreeView;
  solution: Change[];
  hidden: Change[];
}

function stemOf(path: string): string {
  return posix.basename(path).split(/[.-]/, 1)[0]?.toLowerCase() ?? '';
}

/** Some files of an image, indexed once for all of its tasks. */
export class GiveawayFinder {
  private readonly bySize: Map<number, string[]>;
  private readonly byStem: Map<string, string[]>;
  private readonly byPatchedFile: Map<string, string[]>;

  /** The paths of `sizes` are absolute, and those of folders end in a slash. */
  constructor(
    sizes: Map<string, number>,
    private readonly workdir: string,
    private readonly read: (path: string) => Buffer,
  ) {
    const all = [...sizes];
    const patches = all.filter(
      ([path, size]) => size > 0 && size <= MAX_PATCH_BYTES && MAY_HOLD_PATCH.test(path),
    );
    const patchedBy = (path: string): [string, string][] =>
      Array.from(read(path).toString().matchAll(PATCHED_FILE), ([, file = '']) => [file, path]);
    this.bySize = grouped(all.map(([path, size]) => [size, path]));
    this.byStem = grouped(all.map(([path]) => [stemOf(path), path]));
    this.byPatchedFile = grouped(patches.flatMap(([path]) => patchedBy(path)));
  }

  patchesOf({ solution, hidden }: Answer): string[] {
    return [...solution, ...hidden].flatMap(({ path }) => this.byPatchedFile.get(path) ?? []);
  }

  /** Only the outermost, with no slash at the end. */
  find(answer: Answer, withCopies: boolean): string[] {
    const found = new Set(
      [...this.patchesOf(answer), ...(withCopies ? this.copiesOf(answer) : [])].map((path) =>
        path.replace(/\/$/, ''),
      ),
    );
    return [...found].filter((path) => !ancestorsOf(path).some((folder) => found.has(folder))).sort();
  }

  private copiesOf({ subject, solution, hidden }: Answer): string[] {
    const twins = [...solution, ...hidden].flatMap(({ content }) => {
      if (!content || content.bytes.length < LEAST_TELLING_BYTES) return [];
      return (this.bySize.get(content.bytes.length) ?? []).filter((path) =>
        this.read(path).equals(content.bytes),
      );
    });
    const named = (name: string): string[] => this.byStem.get(stemOf(name)) ?? [];
    const others = ECOSYSTEMS.flatMap(({ copiesInImage, isSource }) => {
      const fixed = solution.map(({ path }) => path).filter((path) => isSource?.(path));
      const places = [...twins, ...[...solution, ...hidden].map(({ path }) => `${this.workdir}/${path}`)];
      return fixed.length > 0 ? (copiesInImage?.({ subject, fixed, places, named }) ?? []) : [];
    });
    return [...twins, ...others];
  }
}
