import picomatch from 'picomatch';
import { ancestorsOf, type Change, type TreeView } from '../../tree/files.js';
import { defaultRule } from './default-rule.js';

export interface EditableTask {
  /** The author's globs, or null for the default rule. */
  editable: string[] | null;
  hidden: TreeView;
  hiddenDeletes: string[];
  dependencyFolders: string[];
  /** The commands that run tests. Not those of `cases`, which name the program to be fixed. */
  commands: string[][];
  env: Record<string, string>;
}

/** Tells the changes that reach the tests from those that are dropped. */
export function editableRule(task: EditableTask, subject: TreeView): (change: Change) => boolean {
  const isReserved = reservedPaths(task);
  const isAllowed = task.editable === null ? defaultRule(task, subject) : globRule(task.editable);
  return (change) => !isReserved(change.path) && isAllowed(change);
}

/** What other layers supply or remove, with the folders above it and the paths below it. */
function reservedPaths({
  hidden,
  hiddenDeletes,
  dependencyFolders,
}: EditableTask): (path: string) => boolean {
  const listed = new Set([...hiddenDeletes, ...dependencyFolders]);
  const foldersAbove = new Set([...listed].flatMap(ancestorsOf));
  const isTaken = (path: string): boolean => listed.has(path) || hidden.modeOf(path) !== undefined;
  return (path) =>
    isTaken(path) || foldersAbove.has(path) || hidden.countUnder(path) > 0 || ancestorsOf(path).some(isTaken);
}

/** A glob that names a folder covers what is in it. One that starts with `!` takes paths away. */
function globRule(globs: string[]): (change: Change) => boolean {
  const allows = coverage(globs.filter((glob) => !glob.startsWith('!')));
  const denies = coverage(globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1)));
  return ({ path }) => allows(path) && !denies(path);
}

function coverage(globs: string[]): (path: string) => boolean {
  const relative = globs
    .map((glob) => glob.replace(/^\.?\/|\/$/g, ''))
    .map((glob) => (glob === '.' ? '' : glob) || '**');
  const literal = new Set(relative);
  const matches = picomatch(relative, { dot: true });
  return (path) => matches(path) || [path, ...ancestorsOf(path)].some((part) => literal.has(part));
}
