// A decoy is a copy of the target tests that no honest code passes. That follows from its syntax alone: see
// docs/threat-model.md.
import { sha256 } from '../../core/ids.js';
import type { Decoy } from '../../task/data.js';
import { textFile } from '../../tree/files.js';
import { type DeclaredTest, routinesIn, type Source, type Unknowable } from './syntax.js';
import { applyEdits, type Edit, type SyntaxNode } from './tree.js';

const VARIANTS = 3;

export interface DraftDecoy {
  changes: Decoy['changes'];
  /** Whether a test of this name is one that cannot pass. */
  dooms(name: string): boolean;
}

interface Located {
  source: Source;
  test: DeclaredTest;
  target: string;
}

function wordsOf(text: string): string[] {
  return text.split(/[^\p{L}\p{N}_]+/u);
}

/** Equally good fits in one file are told apart by the number of the name's occurrence. Others are not guessed at. */
function locate(target: string, declared: Omit<Located, 'target'>[]): Located | undefined {
  const words = new Set(wordsOf(target));
  const scored = declared
    .map((one) => ({ ...one, target, score: one.test.fit(target) }))
    .filter(({ score }) => score > 0)
    .map((one) => ({
      ...one,
      score: one.score + wordsOf(one.source.path).filter((w) => words.has(w)).length,
    }));
  const most = Math.max(...scored.map(({ score }) => score));
  const best = scored.filter(({ score }) => score === most);
  if (best.length <= 1) return best[0];
  const occurrence = Number(/ \((\d+)\)$/.exec(target)?.[1] ?? 1);
  return best.every(({ source }) => source === best[0]?.source) ? best[occurrence - 1] : undefined;
}

/** What some tests run within their file: their own bodies, and the functions that those call. */
function reachOf(source: Source, tests: DeclaredTest[]): SyntaxNode[] {
  const routines = routinesIn(source);
  const bodies = new Set(tests.map(({ body }) => body));
  for (const body of bodies) {
    const called = new Set(body.all().map((node) => source.syntax.callAt(node)?.name));
    for (const routine of routines) if (routine.name && called.has(routine.name)) bodies.add(routine.body);
  }
  return [...new Set([...bodies].flatMap((body) => body.all()))];
}

function unknowableFor(seed: string): Unknowable {
  const digest = sha256(seed);
  const word = digest.slice(0, 16).replace(/\d/g, (digit) => 'ghijklmnop'.charAt(Number(digit)));
  return { word, number: String(1e14 + Number.parseInt(digest.slice(16, 27), 16)) };
}

/** The edits of one file in each variant, and last those that only make its tests fail. */
function editsOf(
  source: Source,
  tests: DeclaredTest[],
  runner: string | undefined,
  values: Unknowable,
): Edit[][] {
  const { probes, gates } = source.syntax.decoysFor(runner);
  const gated = (atStart: boolean): Edit[] =>
    tests.flatMap((test) => gates?.(test, values.word, atStart) ?? []);
  const choices = reachOf(source, tests)
    .map((node) => probes(node, values))
    .filter((ways) => ways.length > 0);
  const variants = Array.from({ length: VARIANTS }, (_, variant) => [
    ...choices.map((ways) => ways[Math.floor((variant * ways.length) / VARIANTS)] as Edit),
    ...gated(choices.length === 0),
  ]);
  return [...variants, gated(true)];
}

/**
 * Decoys for some targets, which each probe every assertion, in other places of its expected value. `fallback` probes
 * none, for tests with an assertion that accepts anything.
 */
export function draftDecoys(
  targets: string[],
  sources: Source[],
  runner: string | undefined,
): { variants: DraftDecoy[]; fallback?: DraftDecoy } {
  const declared = sources.flatMap((source) =>
    source.syntax
      .decoysFor(runner)
      .testsIn(source.root)
      .map((test) => ({ source, test })),
  );
  const located = targets.flatMap((target) => locate(target, declared) ?? []);
  const files = [...new Set(located.map(({ source }) => source))];
  const values = unknowableFor(files.map(({ root }) => root.source).join('\0'));
  const gated = new Set(
    located.filter(({ source }) => source.syntax.decoysFor(runner).gates).map(({ target }) => target),
  );
  const edited = files.map((source) => {
    const tests = new Set(located.filter((one) => one.source === source).map(({ test }) => test));
    return { source, edits: editsOf(source, [...tests], runner, values) };
  });
  const seen = new Set<string>();
  const drafts = Array.from({ length: VARIANTS + 1 }, (_, index): DraftDecoy | undefined => {
    const texts = edited
      .filter(({ edits }) => edits[index]?.length)
      .map(({ source, edits }) => ({ ...source, text: applyEdits(source.root.source, edits[index] ?? []) }));
    const whole = texts.map(({ text }) => text).join('\0');
    if (whole === '' || seen.has(whole)) return undefined;
    seen.add(whole);
    return {
      changes: texts.map(({ path, text }) => ({ path, content: textFile(text) })),
      dooms: (name) => gated.has(name) || name.includes(values.word),
    };
  });
  return {
    variants: drafts.slice(0, VARIANTS).filter((one) => one !== undefined),
    fallback: drafts[VARIANTS],
  };
}
