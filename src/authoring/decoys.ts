// A decoy is sealed only if the solution fails it, under the very command that will run it.
import { type DraftDecoy, draftDecoys } from '../ecosystems/syntax/decoys.js';
import { parseSources } from '../ecosystems/syntax/read.js';
import { runTests, type TestRig } from '../scoring/test-run.js';
import { decoyChanges, firstCommandOf } from '../scoring/verifiers/tests.js';
import type { Decoy, ProvedTest } from '../task/data.js';
import type { Runnable } from '../task/task.js';
import { type Change, stackTrees } from '../tree/files.js';
import { writePatch } from '../tree/patch/write.js';
import { NO_FILES } from '../tree/snapshot.js';
import type { Checking } from './checking.js';

const MAX_FILES_PARSED = 50;

/** Those files first that have the most of the targets' words, since a suite can have thousands. */
function likeliestFiles(files: string[], targets: string[], textOf: (path: string) => string): string[] {
  if (files.length <= MAX_FILES_PARSED) return files;
  const words = [...new Set(targets.flatMap((name) => name.match(/\w{3,}/g) ?? []))].slice(0, 200);
  return files
    .map((path) => ({ path, text: path + textOf(path) }))
    .map(({ path, text }) => ({ path, count: words.filter((word) => text.includes(word)).length }))
    .sort((a, b) => b.count - a.count)
    .slice(0, MAX_FILES_PARSED)
    .map(({ path }) => path);
}

/** A test file that the solution changes is the candidate's, and cannot be replaced. */
export async function provedDecoys(
  task: Runnable,
  rig: TestRig,
  solution: Change[],
  test: ProvedTest,
  { testFiles, helpers }: Checking,
): Promise<Decoy[]> {
  if (test.report === 'exit-code') return [];
  const tree = stackTrees([task.hidden ?? NO_FILES, task.subject]);
  const own = testFiles.filter((file) => !solution.some(({ path }) => path === file));
  const files = likeliestFiles(own, test.targets, (path) => String(tree.read(path)?.bytes));
  const sources = await parseSources([...new Set([...files, ...helpers])], tree);
  const checking = sources.filter(({ path }) => helpers.includes(path));
  const { variants, fallback } = draftDecoys(test.targets, sources, test.runner?.name, checking);
  const prove = async ({ changes, dooms }: DraftDecoy): Promise<Decoy[]> => {
    const patch = writePatch(changes, tree);
    const run = await runTests(
      task,
      rig,
      [...solution, ...decoyChanges(task, patch)],
      [firstCommandOf(test)],
    );
    const doomed = [...(run.commands[0]?.report.results ?? [])].filter(([name]) => dooms(name));
    const tests = doomed.filter(([, status]) => status === 'fail').map(([name]) => name);
    const isSound = tests.length > 0 && doomed.every(([, status]) => status !== 'pass');
    return isSound ? [{ tests: tests.sort(), patch }] : [];
  };
  const proved = (await Promise.all(variants.map(prove))).flat();
  return proved.length > 0 || !fallback ? proved : prove(fallback);
}
