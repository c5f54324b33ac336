// A decoy is a copy of the target tests that no honest code passes. That follows from its syntax alone: see
// docs/threat-model.md.
import { sha256 } from '../../core/ids.js';
import { type Change, textFile } from '../../tree/files.js';
import { type DeclaredTest, routinesIn, type Source, type Unknowable } from './syntax.js';
import { applyEdits, type Edit, type SyntaxNode } from './tree.js';

const VARIANTS = 3;

export interface DraftDecoy {
  changes: Change[];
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

/** What some tests run: their own bodies, and the functions that those call in their file and in the helpers. */
function reachOf(tests: Located[], helpers: Source[]): Map<Source, Set<SyntaxNode>> {
  const files = new Set([...tests.map(({ source }) => source), ...helpers]);
  const routines = [...files].flatMap((source) => routinesIn(source).map((one) => ({ ...one, source })));
  const bodies = new Map(tests.map(({ test, source }) => [test.body, source]));
  const reached = new Map([...files].map((source) => [source, new Set<SyntaxNode>()]));
  for (const [body, source] of bodies) {
    const nodes = body.all();
    for (const node of nodes) reached.get(source)?.add(node);
    const called = new Set(nodes.map((node) => source.syntax.callAt(node)?.name || undefined));
    for (const one of routines)
      if (called.has(one.name) && (one.source === source || helpers.includes(one.source)))
        bodies.set(one.body, one.source);
  }
  return reached;
}

function unknowableFor(seed: string): Unknowable {
  const digest = sha256(seed);
  const word = digest.slice(0, 16).replace(/\d/g, (digit) => 'ghijklmnop'.charAt(Number(digit)));
  return { word, number: String(1e14 + Number.parseInt(digest.slice(16, 27), 16)) };
}

/** By file, the edits of each variant, and last those that only make the tests fail. */
function editsOf(
  located: Located[],
  helpers: Source[],
  runner: string | undefined,
  values: Unknowable,
): { source: Source; edits: Edit[][] }[] {
  const files = Array.from(reachOf(located, helpers), ([source, nodes]) => {
    const { probes } = source.syntax.decoysFor(runner);
    return {
      source,
      choices: [...nodes].map((node) => probes(node, values)).filter((ways) => ways.length > 0),
    };
  });
  const hasProbes = files.some(({ choices }) => choices.length > 0);
  return files.map(({ source, choices }) => {
    const tests = [...new Set(located.filter((one) => one.source === source).map(({ test }) => test))];
    const gated = (atStart: boolean): Edit[] =>
      tests.flatMap((test) => source.syntax.decoysFor(runner).gates?.(test, values.word, atStart) ?? []);
    const variants = Array.from({ length: VARIANTS }, (_, variant) => [
      ...choices.map((ways) => ways[Math.floor((variant * ways.length) / VARIANTS)] as Edit),
      ...gated(!hasProbes),
    ]);
    return { source, edits: [...variants, gated(true)] };
  });
}

/**
 * Decoys for some targets, which each probe every assertion, in other places of its expected value. `fallback` probes
 * none, for tests with an assertion that accepts anything.
 */
export function draftDecoys(
  targets: string[],
  sources: Source[],
  runner: string | undefined,
  helpers: Source[] = [],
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
  const edited = editsOf(located, helpers, runner, values);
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
