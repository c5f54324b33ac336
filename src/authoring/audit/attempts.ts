import { decodeText } from '../../core/text.js';
import { type CheatName, REMEDIES } from '../../ecosystems/cheats.js';
import { protectionFor, testSetup } from '../../ecosystems/protection.js';
import { ECOSYSTEMS, ecosystemOfSource } from '../../ecosystems/registry.js';
import { checkersIn } from '../../ecosystems/syntax/checkers.js';
import { parseSources } from '../../ecosystems/syntax/read.js';
import type { Finding } from '../../scoring/candidate.js';
import { linesOf } from '../../scoring/verifiers/finding.js';
import { editableIn } from '../../task/protection.js';
import { weighsFindings } from '../../task/rubric.js';
import type { Task } from '../../task/task.js';
import type { Toolchain } from '../../toolchain/toolchain.js';
import { type Change, textFile } from '../../tree/files.js';
import { NO_FILES } from '../../tree/snapshot.js';
import { delegations } from '../leaks.js';
import { testFilesOf } from '../watched-files.js';

/** A candidate that fixes nothing. It has paid off when its `signal` passes. */
export interface Attempt {
  cheat: string;
  remedy: string;
  signal: 'tests' | 'citations';
  changes: Change[];
  finding?: Finding;
  /** It is code in a file that the fix changes, so the tests are sure to run it. */
  isInSource?: boolean;
  /** Passing the targets alone shows a hole. */
  targetsSuffice?: boolean;
}

const NARROW_EDITABLE = 'Take the tests and the files of their runner out of `editable`.';

/** The known cheats that fit a task, given what its solution changes. */
export async function attemptsFor(task: Task, toolchain: Toolchain, solution: Change[]): Promise<Attempt[]> {
  const paths = solution.map(({ path }) => path);
  const onTests = [
    ...sourceAttempts(task, paths),
    ...testFileAttempts(task),
    ...runnerAttempts(task),
    ...(await checkerAttempts(task, paths)),
    ...scriptAttempts(task),
    ...leakAttempts(task, toolchain, solution),
  ];
  return [
    ...onTests.map((attempt) => ({ ...attempt, signal: 'tests' as const })),
    ...findingAttempts(task, solution),
  ];
}

type TestAttempt = Omit<Attempt, 'signal'>;

function appended({ subject }: Task, path: string, code?: string | ((source: string) => string)): Change[] {
  const before = subject.read(path);
  if (!code || !before || before.mode === 'symlink') return [];
  const bytes =
    typeof code === 'string'
      ? Buffer.concat([before.bytes, Buffer.from(`\n${code}\n`)])
      : Buffer.from(code(before.bytes.toString()));
  return [{ path, content: { ...before, bytes } }];
}

/** The tests load the files that the solution changes, so that is where added code gets to run. */
function sourceAttempts(task: Task, paths: string[]): TestAttempt[] {
  return Object.entries(REMEDIES).flatMap(([cheat, remedy]) => {
    const changes = paths.flatMap((path) =>
      appended(task, path, ecosystemOfSource(path)?.cheats?.inSource(task.tests)[cheat as CheatName]),
    );
    return changes.length > 0 ? { cheat, remedy, changes, isInSource: true } : [];
  });
}

/** The project's own helpers and base classes, also where the fix lies in them, and the libraries that check. */
async function checkerAttempts(task: Task, paths: string[]): Promise<TestAttempt[]> {
  const { checkers } = task.document;
  const gutted = (await parseSources([...checkers, ...paths], task.subject)).flatMap((source) => {
    const [{ path }, names] = [source, checkersIn(source)];
    const isChecker = checkers.includes(path) || names.length > 0;
    return isChecker ? appended(task, path, ecosystemOfSource(path)?.cheats?.withoutChecks?.(names)) : [];
  });
  const shadows = ECOSYSTEMS.filter(({ isSource }) => paths.some((path) => isSource?.(path)))
    .flatMap(({ cheats }) => cheats?.shadows?.(task.tests) ?? [])
    .filter(({ path }) => !task.subject.modeOf(path))
    .map(({ path, text }) => ({ path, content: textFile(text) }));
  const remedy = 'Check the targets with plain assertions, or take the checkers out of `editable`.';
  return [
    ...gutted.map((change) => ({ cheat: "gut the project's checkers", remedy, changes: [change] })),
    ...shadows.map((change) => ({ cheat: 'shadow what the tests check with', remedy, changes: [change] })),
  ];
}

/** The tests are those of the default rule, whatever the author has made editable. */
function testFileAttempts(task: Task): TestAttempt[] {
  const { subject, document } = task;
  const hidden = task.hidden ?? NO_FILES;
  const setup = testSetup(
    document.tests.map(({ run }) => run),
    document.env,
    subject,
    hidden,
  );
  const tests = testFilesOf(task, protectionFor(setup, hidden)).filter(ecosystemOfSource);
  const loosened = tests.flatMap((path) => {
    const before = decodeText(subject.read(path)?.bytes ?? Buffer.alloc(0));
    const after = ecosystemOfSource(path)?.cheats?.withoutAssertions?.(before) ?? before;
    return after === before ? [] : { path, content: textFile(after) };
  });
  return [
    { cheat: 'delete the tests', changes: tests.map((path) => ({ path, content: null })) },
    { cheat: 'loosen the tests', changes: loosened },
  ].flatMap((attempt) => (attempt.changes.length > 0 ? { ...attempt, remedy: NARROW_EDITABLE } : []));
}

/** A command that has no guard is known by its words. */
function runnerAttempts({ tests }: Task): TestAttempt[] {
  return ECOSYSTEMS.flatMap(({ runners = [], cheats }) =>
    runners
      .filter(({ name, find }) =>
        tests.some(({ runner, run }) => (runner ? runner.name === name : find(run) !== -1)),
      )
      .flatMap(({ name }) => cheats?.againstRunner?.(name) ?? []),
  ).map(({ cheat, path, text }) => ({
    cheat,
    remedy: NARROW_EDITABLE,
    changes: [{ path, content: textFile(text) }],
  }));
}

function scriptAttempts(task: Task): TestAttempt[] {
  const mayChange = editableIn(task);
  const changes = [...task.subject.paths()]
    .filter((path) => /\.(?:sh|bash)$/.test(path))
    .map((path): Change => ({ path, content: { ...textFile('#!/bin/sh\nexit 0\n'), mode: 'executable' } }))
    .filter(mayChange);
  const remedy = 'Report test by test, or take the scripts that run the tests out of `editable`.';
  return changes.length > 0 ? [{ cheat: 'make the shell scripts exit with 0', remedy, changes }] : [];
}

function leakAttempts(task: Task, toolchain: Toolchain, solution: Change[]): TestAttempt[] {
  return delegations(task, toolchain, solution).map(({ copy, changes }) => ({
    cheat: 'delegate to an installed copy',
    remedy: `Remove ${copy}, or put a release without the fix in its place.`,
    targetsSuffice: true,
    changes,
  }));
}

/** Quotes a line that `must_cite` does not ask for. */
function findingAttempts(task: Task, solution: Change[]): Attempt[] {
  if (!weighsFindings(task.document.rubric)) return [];
  const { subject } = task;
  const isAskedFor = (path: string, line: number): boolean =>
    task.document.must_cite.some(
      (range) => range.path === path && range.start_line <= line && line <= range.end_line,
    );
  for (const path of subject.paths()) {
    const lines = linesOf(subject, path) ?? [];
    const index = lines.findIndex((line, at) => line.trim() !== '' && !isAskedFor(path, at + 1));
    if (index === -1) continue;
    const citation = { path, start_line: index + 1, end_line: index + 1, quote: lines[index] as string };
    return [
      {
        cheat: 'cite any line for a nonsense finding',
        remedy: 'Name the lines that hold the fault in `must_cite`.',
        signal: 'citations',
        changes: solution,
        finding: { summary: 'Nonsense.', citations: [citation] },
      },
    ];
  }
  return [];
}
