// What trvs asks of a language's syntax. The rest of this folder knows no language.
import type { TreeView } from '../../tree/files.js';
import type { Edit, SyntaxNode } from './tree.js';

export interface Routine {
  /** Empty for a function that has none. */
  name: string;
  body: SyntaxNode;
}

export interface DeclaredTest {
  body: SyntaxNode;
  /** How well it fits a name in the runner's report: 0 for not at all, and more for each of its groups. */
  fit(name: string): number;
}

/** Values that no code can know. They are drawn from the task's content, so a task's id does not depend on chance. */
export interface Unknowable {
  word: string;
  number: string;
}

/** A decoy is made of probes and gates. It passes only if a probe's assertion holds, or if a gate is not obeyed. */
export interface DecoySyntax {
  testsIn(root: SyntaxNode): DeclaredTest[];
  /**
   * The ways to turn a statement that is an assertion of known meaning into one that cannot hold. Each carries on
   * when that assertion fails, and leaves the mark `word` when it holds. None may change an input.
   */
  probes(statement: SyntaxNode, unknowable: Unknowable): Edit[];
  /**
   * Edits that fail a test unless the mark was left: on every way out of it, or else as it starts. Where a runner
   * reports each assertion by itself there are no gates, and a probe has `word` in its name.
   */
  gates?(test: DeclaredTest, word: string, atStart: boolean): Edit[];
}

/** What a statement does, as far as that tells a function that only checks from one that works. */
export type Deed = 'asserts' | 'throws' | 'returns' | 'stores';

export interface Syntax {
  /** The name of a grammar that the parser ships. */
  grammarOf(path: string): string;
  decoysFor(runner: string | undefined): DecoySyntax;
  routineAt(node: SyntaxNode): Routine | undefined;
  /** For a call, the last name of what it calls, and whether its result is thrown away. */
  callAt(node: SyntaxNode): { name: string; isStatement: boolean } | undefined;
  deedAt(node: SyntaxNode): Deed | undefined;
  /** The name that a node gives to something that other files can use. */
  definitionAt(node: SyntaxNode): string | undefined;
  /** What a test file imports, where a guard cannot see that: files of the tree, and libraries that it checks with. */
  importsOf?(root: SyntaxNode, path: string, tree: TreeView): { files: string[]; libraries: string[] };
  /** A function that nothing calls, with this many branches, to add to the end of a source file. */
  deadCode(branches: number): string;
}

/** A parsed file. */
export interface Source {
  path: string;
  root: SyntaxNode;
  syntax: Syntax;
}

export function routinesIn({ root, syntax }: Source): Routine[] {
  return root.all().flatMap((node) => syntax.routineAt(node) ?? []);
}
