// What does a task's checking, going by what a run of its solution was seen to load.
import type { Observation } from '../ecosystems/ecosystem.js';
import { ECOSYSTEMS, ecosystemOfSource } from '../ecosystems/registry.js';
import {
  assertedCalls,
  checkersIn,
  isForTestsAlone,
  isTestSupport,
  statementCalls,
} from '../ecosystems/syntax/checkers.js';
import { parseSources } from '../ecosystems/syntax/read.js';
import { routinesIn, type Source } from '../ecosystems/syntax/syntax.js';
import type { TaskDocument } from '../task/document.js';
import { literalGlob, protectedBy, reservedBy } from '../task/protection.js';
import { type Change, stackTrees } from '../tree/files.js';
import { NO_FILES } from '../tree/snapshot.js';
import type { Draft } from './draft.js';

const MAX_TEST_FILES_READ = 50;
const MAX_EXPECTED_OUTPUTS = 200;
const EXPECTED_OUTPUT = /(?:^|\/)([^/]*(?<![a-z])(?:expected|golden)[^/]*)/i;
const MAY_CHECK = /assert|expect|should|check|verify/i;

export interface Checking {
  rules: Pick<TaskDocument, 'protected' | 'checkers' | 'watched'>;
  /** What the guards are to watch. */
  libraries: string[];
  /** The files that may hold the targets, the hidden ones first. */
  testFiles: string[];
  /** The files of the assertion helpers that they call. */
  helpers: string[];
  /** Files that the runner loads for itself and the solution changes. They stay editable. */
  inSolution: string[];
}

/** Files of assertion helpers among some that the tests load. A function that shipped code calls is none. */
async function helperFiles(candidates: string[], tests: Source[], { subject }: Draft): Promise<string[]> {
  const [called, asserted] = [statementCalls(tests), assertedCalls(tests)];
  const texts = new Map(candidates.map((path) => [path, String(subject.read(path)?.bytes)]));
  const shipped = [...texts].filter(([path]) => !isTestSupport(path));
  const callers = new Map(
    [...called, ...asserted].map((name) => [name, shipped.filter(([, text]) => text.includes(`${name}(`))]),
  );
  const found: string[] = [];
  for (const [path, text] of texts) {
    const isOwn = (name: string): boolean => callers.get(name)?.every(([other]) => other === path) ?? false;
    const mayCheck = MAY_CHECK.test(text) || isForTestsAlone(path);
    const isCheck = (name: string): boolean =>
      mayCheck && called.has(name) && (isTestSupport(path) || isOwn(name));
    const isPredicate = (name: string): boolean => isForTestsAlone(path) && asserted.has(name) && isOwn(name);
    // Parsing is dear, and a large project's tests load hundreds of files.
    if (!text.match(/[\w$]+/g)?.some((word) => isCheck(word) || isPredicate(word))) continue;
    const [source] = await parseSources([path], subject);
    if (!source) continue;
    if (checkersIn(source).some(isCheck) || routinesIn(source).some(({ name }) => isPredicate(name)))
      found.push(path);
  }
  return found;
}

/** Data that says what the tests expect, by a name that they use. Other data may be where a fix belongs. */
function expectedOutputs(tests: Source[], { subject }: Draft): string[] {
  return [...subject.paths()]
    .filter((path) => {
      const name = EXPECTED_OUTPUT.exec(path)?.[1];
      const isSpelled = (text: string): boolean => [...'/"\''].some((mark) => text.includes(mark + name));
      return name && !ecosystemOfSource(path) && tests.some(({ root }) => isSpelled(root.source));
    })
    .slice(0, MAX_EXPECTED_OUTPUTS);
}

export async function findChecking(draft: Draft, solution: Change[], seen: Observation): Promise<Checking> {
  const { subject, document } = draft;
  const hidden = draft.hidden ?? NO_FILES;
  const tree = stackTrees([hidden, subject]);
  const isReserved = reservedBy(hidden, [...document.hidden_deletes, ...document.dependency_paths]);
  const isNamed = protectedBy(draft.namedRules, subject);
  const isOpen = (path: string): boolean =>
    subject.modeOf(path) !== undefined && !isReserved(path) && !isNamed({ path, content: null });
  const fixed = new Set(solution.map(({ path }) => path));

  // Where no guard saw the tests, and the fix brings none, the targets are among the subject's own.
  const unseen = seen.test.length === 0 && hidden.files.size === 0 ? document.watched : [];
  const testFiles = [...new Set([...hidden.paths(), ...seen.test, ...seen.setup, ...unseen])].filter(
    (path) => ecosystemOfSource(path)?.syntax && tree.modeOf(path),
  );
  const tests = await parseSources(testFiles.slice(0, MAX_TEST_FILES_READ), tree);
  const imports = tests.flatMap(({ root, path, syntax }) => syntax.importsOf?.(root, path, tree) ?? []);
  const runners = [...new Set([...seen.test, ...seen.setup])].filter(isOpen);
  const loaded = [...new Set([...seen.source, ...imports.flatMap(({ files }) => files)])];
  const helpers = (
    await helperFiles(
      loaded.filter((path) => subject.modeOf(path) && !seen.test.includes(path)),
      tests,
      draft,
    )
  ).filter((path) => !fixed.has(path));
  const outputs = expectedOutputs(tests, draft);
  const checkers = [...new Set([...runners, ...[...helpers, ...outputs].filter(isOpen)])]
    .filter((path) => !fixed.has(path))
    .sort();

  const found = [
    { paths: checkers.map(literalGlob) },
    ...ECOSYSTEMS.flatMap(({ protectSeen }) => protectSeen?.(seen, checkers, subject) ?? []),
  ].filter(({ paths }) => paths.length > 0);
  const libraries = [
    ...seen.library,
    ...imports.flatMap((one) => one.libraries),
    ...[...helpers, ...checkers.filter((path) => !seen.test.includes(path))].flatMap(
      (path) => ecosystemOfSource(path)?.watchNamesOf?.(path, seen) ?? [],
    ),
  ];
  const kept = document.editable
    ? []
    : checkers.filter((path) => !outputs.includes(path)).slice(0, MAX_TEST_FILES_READ);
  return {
    rules: {
      protected: document.editable ? [] : [...document.protected, ...found],
      checkers,
      watched: [...new Set([...document.watched, ...kept])].sort(),
    },
    libraries: [...new Set(libraries)].sort(),
    testFiles,
    helpers,
    inSolution: runners.filter((path) => fixed.has(path)),
  };
}
