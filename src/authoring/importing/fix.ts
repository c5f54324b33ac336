import { editableRule } from '../../scoring/v1/editable.js';
import type { Task } from '../../task/task.js';
import { ancestorsOf, type Change, type ListedTree } from '../../tree/files.js';
import { taskRefused } from '../prove.js';
import { GitTree } from './git-tree.js';
import { objectiveOf } from './objective.js';
import type { Project } from './project.js';
import type { Commit } from './repository.js';

/** A base tree and what fixes it: all that any importer has to find. */
export interface Fix {
  name: string;
  objective: string;
  description: string;
  subject: GitTree;
  /** The changes to the tests, which are hidden. */
  tests: Change[];
  solution: Change[];
  /** What `{tests}` in the command stands for, when it is not the hidden test files. */
  testFiles?: string[];
  /** Holds the proved task against what its source claims: gives warnings, or refuses it. */
  check?(task: Task): string[];
}

/** The files that some changes write. */
export function treeOf(changes: Change[]): ListedTree {
  const files = new Map(changes.flatMap(({ path, content }) => (content ? [[path, content] as const] : [])));
  const filesUnder = new Map([['', files.size]]);
  for (const folder of [...files.keys()].flatMap(ancestorsOf))
    filesUnder.set(folder, (filesUnder.get(folder) ?? 0) + 1);
  return {
    paths: () => files.keys(),
    modeOf: (path) => files.get(path)?.mode,
    read: (path) => files.get(path),
    countUnder: (folder) => filesUnder.get(folder) ?? 0,
  };
}

/** A deletion would also remove a hidden file or folder that takes its place, and which covers it anyway. */
export function hiddenDeletesOf(tests: Change[]): string[] {
  const hidden = treeOf(tests);
  const isCovered = (path: string): boolean =>
    hidden.countUnder(path) > 0 || ancestorsOf(path).some((folder) => hidden.modeOf(folder));
  return tests.filter(({ path, content }) => !content && !isCovered(path)).map(({ path }) => path);
}

/** The rule by which scoring keeps a change: the default one, or that of some globs. */
function ruleFor(
  editable: string[] | null,
  tests: Change[],
  subject: GitTree,
  { run, env }: Project,
): (change: Change) => boolean {
  const reserved = { hidden: treeOf(tests), hiddenDeletes: hiddenDeletesOf(tests), dependencyFolders: [] };
  return editableRule({ ...reserved, editable, commands: [run], env }, subject);
}

/** The changes that scoring would drop from a patch. Hiding some can make more of them so. */
function changesToTests(changes: Change[], subject: GitTree, project: Project): Change[] {
  for (let tests: Change[] = []; ; ) {
    const isEditable = ruleFor(null, tests, subject, project);
    const known = new Set(tests);
    tests = changes.filter((change) => known.has(change) || !isEditable(change));
    if (tests.length === known.size) return tests;
  }
}

export function descriptionOf(commit: string): string {
  return `From commit ${commit}.`;
}

export function fixOfCommit(project: Project, commit: Commit, name: string, testGlobs?: string[]): Fix {
  const { repository } = project;
  if (!commit.parent) {
    const reason =
      'the commit has no parent to be the subject. If the clone is shallow, run git fetch --deepen=1.';
    throw taskRefused(name, reason);
  }
  const subject = new GitTree(repository, commit.parent);
  const changes = subject.changesTo(new GitTree(repository, commit.id));
  if (changes.length === 0) throw taskRefused(name, `the commit changes no file in ${repository.folder}.`);
  const tests = new Set(
    testGlobs
      ? changes.filter(ruleFor(testGlobs, [], subject, project))
      : changesToTests(changes, subject, project),
  );
  return {
    name,
    objective: objectiveOf(commit.message),
    description: descriptionOf(commit.id),
    subject,
    tests: [...tests],
    solution: changes.filter((change) => !tests.has(change)),
  };
}
