// Fixes that fall a little short of the solution. One that earns the reward shows what the tests do not check.
import { ecosystemOfSource } from '../../ecosystems/registry.js';
import { mutationsOf, tokensOf } from '../../ecosystems/syntax/mutations.js';
import { parseSource } from '../../ecosystems/syntax/read.js';
import { applyEdits } from '../../ecosystems/syntax/tree.js';
import type { Change, FileContent, TreeView } from '../../tree/files.js';
import { addedBy, hunksOf, lineAt } from '../hunks.js';

export interface PartialFix {
  path: string;
  /** In the solution's version of the file. */
  line: number;
  /** How it differs from the solution. */
  change: string;
  changes: Change[];
}

type Variant = Omit<PartialFix, 'changes'> & { bytes: Buffer };

async function codeOf(path: string, content: FileContent): Promise<string> {
  const source = await parseSource(path, content);
  return source
    ? tokensOf(source.root)
        .map(({ text }) => text)
        .join(' ')
    : content.bytes.toString();
}

/** A hunk of comments or of layout is no part of the fix. */
async function withoutEachHunk(path: string, content: FileContent, subject: TreeView): Promise<Variant[]> {
  const whole = await codeOf(path, content);
  const variants: Variant[] = [];
  for (const { line, undone } of hunksOf({ path, content }, subject)) {
    const bytes = undone();
    if ((await codeOf(path, { ...content, bytes })) !== whole)
      variants.push({ path, line, change: 'without this hunk', bytes });
  }
  return variants;
}

async function mutants(path: string, content: FileContent, subject: TreeView): Promise<Variant[]> {
  const root = (await parseSource(path, content))?.root;
  if (!root) return [];
  const { source } = root;
  const isAdded = addedBy(hunksOf({ path, content }, subject), source);
  return mutationsOf(root)
    .filter(({ start }) => isAdded(start))
    .map((edit) => ({
      path,
      line: lineAt(source, edit.start),
      change: `with ${edit.text ? `\`${edit.text}\`` : 'nothing'} for \`${source.slice(edit.start, edit.end)}\``,
      bytes: Buffer.from(applyEdits(source, [edit])),
    }));
}

function spreadOver<T>(items: T[], most: number): T[] {
  const count = Math.min(most, items.length);
  return Array.from({ length: count }, (_, at) => items[Math.floor((at * items.length) / count)] as T);
}

/** At most `most` of each kind. */
export async function partialFixesOf(
  solution: Change[],
  subject: TreeView,
  most: number,
): Promise<PartialFix[]> {
  const code = solution.flatMap(({ path, content }) =>
    content && content.mode !== 'symlink' && ecosystemOfSource(path) && most > 0 ? { path, content } : [],
  );
  const ofEach = async (make: typeof mutants): Promise<Variant[]> =>
    (await Promise.all(code.map(({ path, content }) => make(path, content, subject)))).flat();
  const hunks = await ofEach(withoutEachHunk);
  // Without its only hunk, a solution is no fix at all.
  const chosen = [hunks.length > 1 ? hunks : [], await ofEach(mutants)].flatMap((all) =>
    spreadOver(all, most),
  );
  return chosen.map(({ bytes, ...where }) => ({
    ...where,
    changes: solution.map(({ path, content }) => ({
      path,
      content: content && path === where.path ? { ...content, bytes } : content,
    })),
  }));
}
