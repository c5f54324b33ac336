import type { FileContent, TreeView } from '../../tree/files.js';
import { ecosystemOfSource } from '../registry.js';
import type { Source } from './syntax.js';
import { parse } from './tree.js';

/** Gives nothing for a file in a language whose syntax trvs does not know. */
export async function parseSource(
  path: string,
  content: FileContent | null | undefined,
): Promise<Source | undefined> {
  const syntax = ecosystemOfSource(path)?.syntax;
  const root = syntax && (await parse(syntax.grammarOf(path), content));
  return syntax && root && { path, root, syntax };
}

export async function parseSources(paths: string[], tree: TreeView): Promise<Source[]> {
  const sources = await Promise.all(paths.map((path) => parseSource(path, tree.read(path))));
  return sources.filter((source) => source !== undefined);
}
