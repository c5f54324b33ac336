import type { TestSetup } from '../../ecosystems/ecosystem.js';
import { separateInlineTests } from '../../ecosystems/inline-tests.js';
import { protectionFor, testSetup } from '../../ecosystems/protection.js';
import { leadsToRunner } from '../../ecosystems/steps.js';
import { allowedBy, type ChangeTest, protectedBy, reservedBy } from '../../task/protection.js';
import { ancestorsOf, type Change, deletedPaths } from '../../tree/files.js';
import { Snapshot } from '../../tree/snapshot.js';
import { TaskRefusal } from '../refusal.js';
import type { TestLists } from '../spec.js';
import { type CommitTree, readCommit } from './git-tree.js';
import { objectiveOf } from './objective.js';
import type { ClonedProject, Project } from './project.js';
import type { Commit } from './repository.js';

/** A base tree and what fixes it: all that any importer has to find. */
export interface Fix {
  name: string;
  objective: string;
  description: string;
  base: CommitTree;
  /** The changes to the tests, which are hidden. */
  tests: Change[];
  solution: Change[];
  /** Those of the tests that are hidden only because the command is given them. */
  takenFromCommand?: string[];
  /** What `{tests}` in the command stands for, when it is not the hidden test files. */
  testFiles?: string[];
  /** The same for `{labels}`. */
  testModules?: string[];
  lists?: TestLists;
  /** A command that has to run after a patch. */
  build?: string[];
  /** A tree from which this base and those of many other fixes differ a little. */
  origin?: Snapshot;
}

/** A deletion would also remove a hidden file or folder that takes its place, and which covers it anyway. */
export function hiddenDeletesOf(tests: Change[]): string[] {
  const hidden = Snapshot.writtenBy(tests);
  const isCovered = (path: string): boolean =>
    hidden.countUnder(path) > 0 || ancestorsOf(path).some((folder) => hidden.modeOf(folder));
  return deletedPaths(tests).filter((path) => !isCovered(path));
}

/** The rule by which scoring will drop a change, once these tests are hidden. */
function droppedWith(tests: Change[], setup: TestSetup): ChangeTest {
  const hidden = Snapshot.writtenBy(tests);
  const isReserved = reservedBy(hidden, hiddenDeletesOf(tests));
  const isProtected = protectedBy(protectionFor(setup, hidden), setup.subject);
  return (change) => isReserved(change.path) || isProtected(change);
}

/** The changes that scoring would drop from a patch. Hiding some can make more of them so. */
function changesToTests(changes: Change[], setup: TestSetup): Change[] {
  for (let tests: Change[] = []; ; ) {
    const [isDropped, known] = [droppedWith(tests, setup), new Set(tests)];
    tests = changes.filter((change) => known.has(change) || isDropped(change));
    if (tests.length === known.size) return tests;
  }
}

function divide(
  changes: Change[],
  subject: Snapshot,
  { run, env }: Project,
): Pick<Fix, 'tests' | 'takenFromCommand'> {
  const setup = testSetup([run], env, subject, Snapshot.writtenBy(changes));
  const tests = changesToTests(changes, setup);
  const byName = new Set(changesToTests(tests, { ...setup, steps: [] }));
  const scripted = setup.steps.filter(({ script, isInFile }) => script && !isInFile);
  const isRun = (path: string): boolean =>
    setup.steps.some(
      (step) => step.script === path && (step.isInFile || scripted.length === 1 || leadsToRunner(step)),
    );
  const doubtful = tests.filter((change) => !byName.has(change)).map(({ path }) => path);
  return { tests, takenFromCommand: doubtful.filter((path) => subject.modeOf(path) && !isRun(path)) };
}

export function descriptionOf(commit: string): string {
  return `From commit ${commit}.`;
}

export function fixOfCommit(project: ClonedProject, commit: Commit, name: string, testGlobs?: string[]): Fix {
  const { repository } = project;
  if (!commit.parent) {
    const reason =
      'the commit has no parent to be the subject. If the clone is shallow, run git fetch --deepen=1.';
    throw new TaskRefusal(name, 'no_fix', reason);
  }
  const base = readCommit(repository, commit.parent);
  const changes = base.tree.changesTo(readCommit(repository, commit.id).tree);
  if (changes.length === 0)
    throw new TaskRefusal(name, 'no_fix', `the commit changes no file in ${repository.folder}.`);
  const isNamed = testGlobs && allowedBy(testGlobs);
  const divided = isNamed
    ? { tests: changes.filter(({ path }) => isNamed(path)) }
    : divide(changes, base.tree, project);
  const tests = new Set(divided.tests);
  const inline = separateInlineTests(
    changes.filter((change) => !tests.has(change)),
    base.tree,
  );
  return {
    name,
    objective: objectiveOf(commit.message),
    description: descriptionOf(commit.id),
    base,
    ...divided,
    tests: [...divided.tests, ...inline.tests],
    solution: inline.solution,
  };
}
