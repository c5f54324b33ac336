// How Node finds a file by a path that leaves out its ending.
import type { PathRule } from '../../task/document.js';
import { literalGlob } from '../../task/protection.js';
import type { TreeView } from '../../tree/files.js';

const ENDINGS = ['', '.js', '.cjs', '.mjs', '.ts', '.tsx', '.jsx', '/index.js', '/index.ts'];

export function spellingsOf(script: string): string[] {
  return ENDINGS.map((ending) => script + ending);
}

/** New files that would be loaded in place of these. */
export function standInsFor(files: string[], tree: TreeView): PathRule {
  const stems = files.flatMap((file) => /^(.+?)(?:\/index)?\.[cm]?[jt]sx?$/.exec(file)?.[1] ?? []);
  const paths = stems
    .flatMap(spellingsOf)
    .filter((path) => !tree.modeOf(path) && tree.countUnder(path) === 0);
  return { paths: paths.filter((path) => !path.includes('/index.')).map(literalGlob), only: 'new' };
}
