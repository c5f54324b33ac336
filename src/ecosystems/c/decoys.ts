import type { DecoySyntax } from '../syntax/syntax.js';
import { insertion } from '../syntax/tree.js';

/**
 * CTest judges a program by its exit code. A decoy's `main` runs as it did and then fails, so it passes only if the
 * candidate's code ends the program or changes that code. Which program a name stands for is told by its file's name.
 */
export const decoys: DecoySyntax = {
  testsIn: (root) =>
    root.all().flatMap((node) => {
      const isMain =
        node.type === 'function_definition' && /\bmain\s*\(/.test(node.field('declarator')?.text ?? '');
      const body = isMain && node.field('body');
      return body ? { body, fit: () => 1 } : [];
    }),
  probes: () => [],
  gates({ body }) {
    const inside = body.all(({ type }) => type === 'lambda_expression');
    const endings = inside.flatMap((node) => {
      if (node.type === 'return_statement') return node.children;
      return node.field('function')?.text === 'exit' ? (node.field('arguments')?.children ?? []) : [];
    });
    const failing = endings.map((code) => code.replacedBy(`((void)(${code.text}), 1)`));
    const endsInReturn = body.children.at(-1)?.type === 'return_statement';
    return endsInReturn ? failing : [...failing, insertion(body.end - 1, 'return 1;')];
  },
};
