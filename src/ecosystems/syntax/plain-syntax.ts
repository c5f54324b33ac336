import type { DecoySyntax, Syntax } from './syntax.js';

/**
 * For a language in which trvs knows the tests and the definitions, and looks for no checkers. `definitions` are the
 * types of the nodes that give a name.
 */
export function plainSyntax(grammar: string, definitions: RegExp, decoys: DecoySyntax): Syntax {
  return {
    grammarOf: () => grammar,
    decoysFor: () => decoys,
    routineAt: () => undefined,
    callAt: () => undefined,
    deedAt: () => undefined,
    definitionAt: (node) => (definitions.test(node.type) ? node.field('name')?.text : undefined),
    deadCode: () => '',
  };
}
