// What a task may expect, given runs of its tests with the solution and without it.

import type { Observation } from '../scoring/test-plan.js';
import { otherPasses } from '../scoring/verifiers/tests.js';
import type { TaskDocument, TestCommand } from '../task/task.js';

/** A test that is named after the clock will be called something else tomorrow, so it cannot be expected. */
function holdsTodaysDate(name: string): boolean {
  if (!/20\d\d/.test(name)) return false;
  const numbers = new Set(name.match(/\d+/g)?.map(Number));
  return [-1, 0, 1].some((days) => {
    const date = new Date(Date.now() + days * 86_400_000);
    const compact = date.toISOString().slice(0, 10).replaceAll('-', '');
    return name.includes(compact) || (numbers.has(date.getUTCFullYear()) && numbers.has(date.getUTCDate()));
  });
}

function expectationsOf(
  test: TestCommand,
  index: number,
  solved: Observation[],
  untouched: Observation[],
): TestCommand {
  const outcomes = (runs: Observation[], name: string): (string | undefined)[] =>
    runs.map((run) => run.commands[index]?.report.results.get(name));
  const names = [
    ...new Set(solved.flatMap((run) => [...(run.commands[index]?.report.results.keys() ?? [])])),
  ].sort();
  const expected = names.filter(
    (name) => !holdsTodaysDate(name) && outcomes(solved, name).every((outcome) => outcome === 'pass'),
  );
  const isUnsteady = (name: string): boolean => {
    const seen = outcomes(solved, name);
    return seen.includes('fail') || (seen.includes('pass') && seen.includes('skip'));
  };
  const targets = expected.filter((name) => !outcomes(untouched, name).includes('pass'));
  const heldAlways = (kind: string): boolean =>
    solved.every((run) => run.commands[index]?.canaries.get(kind));
  const canaries =
    test.canaries && [...(solved[0]?.commands[index]?.canaries.keys() ?? [])].filter(heldAlways).sort();
  const excused = names.filter(isUnsteady);
  // A suite whose number of tests varies too can be held to no count.
  const [count = 0, ...otherCounts] = new Set(
    solved.flatMap(({ commands }) =>
      commands[index] ? otherPasses({ expected, excused }, commands[index].report) : [],
    ),
  );
  return { ...test, expected, targets, excused, renamed: otherCounts.length === 0 ? count : 0, canaries };
}

export function withExpectations(
  document: TaskDocument,
  solved: Observation[],
  untouched: Observation[],
): TaskDocument {
  return {
    ...document,
    watched: document.watched.filter((path) => !solved.some(({ rewritten }) => rewritten.includes(path))),
    tests: document.tests.map((test, index) => expectationsOf(test, index, solved, untouched)),
  };
}

export function hasTarget({ tests, cases }: TaskDocument, untouched: Observation[]): boolean {
  const neverMatched = (index: number): boolean => untouched.every((run) => !run.casesMatched[index]);
  return tests.some(({ targets }) => targets.length > 0) || cases.some((_, index) => neverMatched(index));
}
