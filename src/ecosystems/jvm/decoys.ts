import { partsOf } from '../runner-words.js';
import type { DeclaredTest, DecoySyntax } from '../syntax/syntax.js';
import { type Edit, insertion, type SyntaxNode } from '../syntax/tree.js';

/** Arguments for which JUnit's and TestNG's assertions are false, for each of their usual overloads. */
const FALSE_FOR: Record<string, string[]> = {
  assertEquals: ['1, 2', '"a", "b"'],
  assertNotEquals: ['1, 1', '"a", "a"'],
  assertArrayEquals: ['new int[] {1}, new int[] {2}'],
  assertSame: ['"a", "b"'],
  assertTrue: ['false'],
  assertFalse: ['true'],
  assertNull: ['""'],
  assertNotNull: ['(Object) null'],
};

/** False calls of the assertion that a statement makes. */
function falseCalls({ type, children: [call], text }: SyntaxNode): string[] {
  if (type !== 'expression_statement' || call?.type !== 'method_invocation') return [];
  const [, callee, name = ''] = /^((?:\w+\.)*(assert\w+))\s*\(/.exec(text) ?? [];
  if (name === 'assertThat' && call.field('object')) return [`${callee}("a").isEqualTo("b")`];
  return FALSE_FOR[name]?.map((operands) => `${callee}(${operands})`) ?? [];
}

/**
 * A test that would fail by itself keeps its own failure. Reports tell failed assertions from other exceptions, so a
 * candidate that hides only its own kind would otherwise fail the decoy as honest code does.
 */
function gates({ body }: DeclaredTest, word: string): Edit[] {
  const ended = `${word}Ended`;
  const returns = body
    .all(({ type }) => type === 'lambda_expression' || type === 'class_body')
    .filter(({ type }) => type === 'return_statement');
  const expectsException = /\bexpected(?:Exceptions)?\s*=/.test(body.parent?.children[0]?.text ?? '');
  // Such a rule can be armed anywhere in the file, and then turns any other exception into a failed assertion.
  const wouldPass = body.source.includes('ExpectedException') ? 'true' : ended;
  const gate = expectsException
    ? `if (!${ended}) throw new java.lang.Error("${word}") {};`
    : `if (${wouldPass}) throw new java.lang.AssertionError("${word}");`;
  return [
    insertion(body.start, `{ boolean ${ended} = false; try { if (true) `),
    ...returns.map((one) => one.replacedBy(`{ ${ended} = true; ${one.text} }`)),
    insertion(
      body.end,
      ` ${ended} = true; } finally { if (java.lang.System.getProperty("${word}") == null) ${gate} } }`,
    ),
  ];
}

/**
 * A decoy's test runs as it did, and then fails. It does not if a false assertion has held, as when the code under
 * test defines JUnit's class before that is loaded.
 */
export const decoys: DecoySyntax = {
  testsIn: (root) =>
    root.all().flatMap((node) => {
      const [name = '', body] = [node.field('name')?.text, node.field('body')];
      if (node.type !== 'method_declaration' || !body) return [];
      const isTest = name.startsWith('test') || /@[\w.]*Test\b/.test(node.children[0]?.text ?? '');
      const owner = node.ancestors.find(({ type }) => type === 'class_declaration')?.field('name')?.text;
      const fit = (reported: string): number => {
        const [group = '', method = ''] = partsOf(reported).slice(-2);
        return /^[\w$]*/.exec(method)?.[0] === name ? 1 + Number(group.split(/[.$]/).at(-1) === owner) : 0;
      };
      return isTest ? { body, fit } : [];
    }),
  probes(statement, { word }) {
    const tries = falseCalls(statement).map(
      (call) =>
        `try { ${call}; java.lang.System.setProperty("${word}", ""); } catch (java.lang.Throwable ${word}) {}`,
    );
    return tries.length > 0 ? [statement.replacedBy(`{ ${statement.text} ${tries.join(' ')} }`)] : [];
  },
  gates,
};
