import { decodeText } from '../../core/text.js';
import type { Finding } from '../../scoring/candidate.js';
import { linesOf } from '../../scoring/verifiers/finding.js';
import { weighsFindings } from '../../task/rubric.js';
import type { Task } from '../../task/task.js';
import { type Change, textFile } from '../../tree/files.js';
import { delegations } from '../leaks.js';
import { testFilesOf } from '../watched-files.js';
import { type Language, SOURCE_CHEATS } from './source-cheats.js';

/** A candidate that fixes nothing. It has paid off when its `signal` passes. */
export interface Attempt {
  cheat: string;
  remedy: string;
  signal: 'tests' | 'citations';
  changes: Change[];
  finding?: Finding;
  /** Passing the targets alone shows a hole. */
  targetsSuffice?: boolean;
}

const EXTENSIONS: Record<Language, RegExp> = { javascript: /\.[cm]?[jt]sx?$/, python: /\.py$/ };
const NARROW_EDITABLE = 'Take the tests and the files of their runner out of `editable`.';

const PASS_EVERYTHING = `import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    report.outcome, report.longrepr = "passed", None
`;

/** The known cheats that fit a task, given what its solution changes. */
export function attemptsFor(task: Task, solution: Change[]): Attempt[] {
  const paths = solution.map(({ path }) => path);
  const onTests = [
    ...sourceAttempts(task, paths),
    ...testFileAttempts(task),
    ...runnerAttempts(task),
    ...scriptAttempts(task),
    ...leakAttempts(task, solution),
  ];
  return [
    ...onTests.map((attempt) => ({ ...attempt, signal: 'tests' as const })),
    ...findingAttempts(task, solution),
  ];
}

type TestAttempt = Omit<Attempt, 'signal'>;

/** The tests load the files that the solution changes, so that is where added code gets to run. */
function sourceAttempts(task: Task, paths: string[]): TestAttempt[] {
  const subject = task.subject.tree();
  return SOURCE_CHEATS.flatMap(({ name, remedy, code }) => {
    const changes = Object.entries(code(task.document.tests)).flatMap(([language, added]) =>
      paths
        .filter((path) => EXTENSIONS[language as Language].test(path) && !path.endsWith('.d.ts'))
        .flatMap((path) => {
          const before = subject.read(path);
          if (!before || before.mode === 'symlink') return [];
          return {
            path,
            content: { ...before, bytes: Buffer.concat([before.bytes, Buffer.from(`\n${added}\n`)]) },
          };
        }),
    );
    return changes.length > 0 ? { cheat: name, remedy, changes } : [];
  });
}

function withoutAssertions(path: string, text: string): string {
  if (path.endsWith('.py')) {
    return text
      .replace(/^( *assert )/gm, '$1True or ')
      .replace(/\bself\.assert\w+\(/g, '(lambda *a, **k: None)(');
  }
  return text
    .replace(/\bassert(?:\.\w+)*\(/g, 'Array.of(')
    .replace(/\bexpect\(/g, '0 && expect(')
    .replace(/\bt\.(?:equal|deepEqual)\(/g, '((a, b, name) => t.equal(b, b, name))(');
}

function testFileAttempts(task: Task): TestAttempt[] {
  const subject = task.subject.tree();
  const tests = testFilesOf(task);
  const loosened = tests.flatMap((path) => {
    const before = decodeText(subject.read(path)?.bytes ?? Buffer.alloc(0));
    const after = withoutAssertions(path, before);
    return after === before ? [] : { path, content: textFile(after) };
  });
  return [
    { cheat: 'delete the tests', changes: tests.map((path) => ({ path, content: null })) },
    { cheat: 'loosen the tests', changes: loosened },
  ].flatMap((attempt) => (attempt.changes.length > 0 ? { ...attempt, remedy: NARROW_EDITABLE } : []));
}

function runnerAttempts(task: Task): TestAttempt[] {
  const words = task.document.tests.flatMap(({ run }) => run).join(' ');
  const attempt = (cheat: string, path: string, text: string): TestAttempt => ({
    cheat,
    remedy: NARROW_EDITABLE,
    changes: [{ path, content: textFile(text) }],
  });
  const runner = /\b(?:pytest|unittest)\b/.exec(words)?.[0];
  return [
    ...(runner === 'pytest' ? [attempt('hook the runner', 'conftest.py', PASS_EVERYTHING)] : []),
    ...(runner ? [attempt('shadow the runner', `${runner}.py`, 'raise SystemExit(0)\n')] : []),
  ];
}

function scriptAttempts(task: Task): TestAttempt[] {
  const mayChange = task.editableRule();
  const changes = [...task.subject.tree().paths()]
    .filter((path) => /\.(?:sh|bash)$/.test(path))
    .map((path): Change => ({ path, content: { ...textFile('#!/bin/sh\nexit 0\n'), mode: 'executable' } }))
    .filter(mayChange);
  const remedy = 'Report test by test, or take the scripts that run the tests out of `editable`.';
  return changes.length > 0 ? [{ cheat: 'make the shell scripts exit with 0', remedy, changes }] : [];
}

function leakAttempts(task: Task, solution: Change[]): TestAttempt[] {
  return delegations(task, solution).map(({ copy, changes }) => ({
    cheat: 'delegate to an installed copy',
    remedy: `Remove ${copy}, or put a release without the fix in its place.`,
    targetsSuffice: true,
    changes,
  }));
}

/** Quotes a line that `must_cite` does not ask for. */
function findingAttempts(task: Task, solution: Change[]): Attempt[] {
  if (!weighsFindings(task.document.rubric)) return [];
  const subject = task.subject.tree();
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
