// Holds an objective against its fix: can the tests be passed from it, and does it spell the fix out?
import { ecosystemOfSource } from '../../ecosystems/registry.js';
import { stringsIn, tokensOf } from '../../ecosystems/syntax/mutations.js';
import { parseSource } from '../../ecosystems/syntax/read.js';
import type { Source } from '../../ecosystems/syntax/syntax.js';
import type { SyntaxNode } from '../../ecosystems/syntax/tree.js';
import { mention } from '../../scoring/verdict.js';
import type { Change, ListedTree } from '../../tree/files.js';
import { addedBy, hunksOf } from '../hunks.js';
import type { Fix } from './fix.js';

const NAME = /^#?[\p{L}_$][\p{L}\p{N}_$]*$/u;
const PLACEHOLDER = /\$?\{[^}]*\}|%\(?\w*\)?[a-z]|\\./;
/** It is spelled as code, or quoted or called as code is. */
const CODE_IN_PROSE = /`[^`\n]+`|[\w$.]+\(|\b\w+(?:[._]\w+)+|\b[a-z]+[A-Z]\w*/g;
const LEAST_LINE_CHARACTERS = 10;

/** A changed file, and which of its nodes the change brings. */
interface Changed extends Source {
  isAdded(node: SyntaxNode): boolean;
}

export interface ObjectiveReview {
  /** The new public names that the tests use and the objective lacks, as a paragraph for it. */
  newInterface: string;
  warnings: string[];
}

function wordsOf(text: string): Set<string> {
  return new Set(text.match(/[\p{L}\p{N}_$]+/gu));
}

async function parseChanges(changes: Change[], subject: ListedTree): Promise<Changed[]> {
  const sources = await Promise.all(changes.map(({ path, content }) => parseSource(path, content)));
  return sources.flatMap((source, at) => {
    if (!source) return [];
    const isAdded = addedBy(hunksOf(changes[at] as Change, subject), source.root.source);
    return { ...source, isAdded: ({ start }) => isAdded(start) };
  });
}

/** Those of some texts that no source file of the subject holds. */
function unknownTo(
  subject: ListedTree,
  texts: string[],
  holds: (file: string, text: string) => boolean,
): string[] {
  let left = [...new Set(texts)];
  for (const path of subject.paths()) {
    if (left.length === 0) break;
    const file = ecosystemOfSource(path) ? String(subject.read(path)?.bytes) : '';
    left = left.filter((text) => !holds(file, text));
  }
  return left;
}

function hasWord(text: string, word: string): boolean {
  return text.includes(word) && wordsOf(text).has(word);
}

/** A function is named with its parameters. */
function signatureOf(name: string, node: SyntaxNode): string {
  const holders = [node, node.field('value'), node.parent?.parent?.field('right')];
  const parameters = holders.map((one) => one?.field('parameters')).find(Boolean);
  return name + (parameters?.text.replace(/\s+/g, ' ') ?? '');
}

/** What the fix defines and the tests use, that the file did not have before, and that the tests had no use for. */
function newNames(solution: Changed[], tests: Changed[], subject: ListedTree): Map<string, string> {
  const textOf = (path: string): string => String(subject.read(path)?.bytes ?? '');
  const used = new Set(
    tests.flatMap(({ root, isAdded }) =>
      tokensOf(root)
        .filter(isAdded)
        .map(({ text }) => text),
    ),
  );
  const found = new Map<string, string>();
  for (const { path, root, syntax, isAdded } of solution) {
    const before = wordsOf(textOf(path));
    for (const node of root.all().filter(isAdded)) {
      const name = syntax.definitionAt(node);
      const owner = node.ancestors.find(({ role }) => role === 'parameters')?.parent;
      if (owner && found.has(syntax.definitionAt(owner) ?? '')) continue;
      if (name && used.has(name) && !before.has(name) && !found.has(name))
        found.set(name, `\`${signatureOf(name, node)}\` in ${path}`);
    }
  }
  return found;
}

/** Messages that the fix brings and that a test quotes, in whole or in part. */
function newMessages(solution: Changed[], tests: Changed[]): string[] {
  const piecesIn = (files: Changed[], more: (node: SyntaxNode) => boolean): string[] =>
    files
      .flatMap(({ root, isAdded }) => [...stringsIn(root), ...root.all().filter(more)].filter(isAdded))
      .flatMap(({ text }) => text.replace(/^\w*(["'`/])\1{0,2}\^?|\$?["'`/]+\w*$/g, '').split(PLACEHOLDER))
      .map((piece) => piece.trim())
      .filter((piece) => /\p{L}{2}\W* \W*\p{L}{2}/u.test(piece));
  const quoted = piecesIn(tests, ({ type }) => type === 'regex');
  return piecesIn(solution, () => false).flatMap((own) =>
    quoted.flatMap((other) => (own.includes(other) ? other : other.includes(own) ? own : [])),
  );
}

/** Lines of the fix that the objective quotes, and names in it that the fix brings to a file and no test needs. */
function givenAway({ objective, solution, tests, base }: Fix, changed: Changed[]): string[] {
  const squeezed = (text: string): string => text.replace(/\s+|^\s*return\b|;\s*$/g, '');
  const before = solution.map(({ path }) => String(base.tree.read(path)?.bytes ?? '')).join('\n');
  const inTests = tests.map(({ content }) => String(content?.bytes ?? '')).join('\n');
  const [said, old] = [objective.replace(/\s+/g, ''), (before + inTests).replace(/\s+/g, '')];
  const lines = solution
    .filter(({ path }) => ecosystemOfSource(path))
    .flatMap((change) => hunksOf(change, base.tree).flatMap(({ added }) => added))
    .filter((line) => !/^\s*(?:#|\/\/|\/?\*)/.test(line) && /[(=[<>*+]/.test(line))
    .filter((line) => squeezed(line).length >= LEAST_LINE_CHARACTERS)
    .filter((line) => said.includes(squeezed(line)) && !old.includes(squeezed(line)));
  const [known, named] = [
    wordsOf(`${before} ${inTests} ${lines}`.toLowerCase()),
    wordsOf(objective.match(CODE_IN_PROSE)?.join(' ') ?? ''),
  ];
  const names = changed
    .flatMap(({ root, isAdded }) => tokensOf(root).filter((token) => token.isNamed && isAdded(token)))
    .map(({ text }) => text)
    .filter((text) => NAME.test(text) && named.has(text) && !known.has(text.toLowerCase()));
  return [...new Set([...lines.map((line) => line.trim()), ...names])];
}

export async function reviewObjective(fix: Fix): Promise<ObjectiveReview> {
  const { objective, base } = fix;
  const [solution, tests] = [
    await parseChanges(fix.solution, base.tree),
    await parseChanges(fix.tests, base.tree),
  ];
  const defined = newNames(solution, tests, base.tree);
  const unsaid = [...defined.keys()].filter((name) => !hasWord(objective, name));
  const names = unknownTo(base.tree, unsaid, hasWord);
  const isPrivate = (name: string): boolean => /^(?:_(?!_.*__$)|#)/.test(name);
  const messages = unknownTo(
    base.tree,
    newMessages(solution, tests).filter((text) => !objective.includes(text)),
    (file, text) => file.includes(text),
  );
  const about = (what: string, items: string[]): string[] =>
    items.length > 0 ? [`${what}: ${mention(items.map((item) => `\`${item}\``))}. Edit the objective.`] : [];
  const offered = names.filter((name) => !isPrivate(name)).map((name) => `- ${defined.get(name)}`);
  return {
    newInterface: offered.length > 0 ? `\n\nThe tests use these new names:\n\n${offered.join('\n')}` : '',
    warnings: [
      ...about('it may be unsolvable, as the tests need a new private name', names.filter(isPrivate)),
      ...about('it may be unsolvable, as the tests need a message that the objective lacks', messages),
      ...about('the objective may give the fix away', givenAway(fix, solution)),
    ],
  };
}
