import { partsOf } from '../runner-words.js';
import type { DecoySyntax } from '../syntax/syntax.js';
import { insertion } from '../syntax/tree.js';

/** A decoy's test runs as it did, and then fails in a way that it cannot have expected. */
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
  probes: () => [],
  gates: ({ body }, word) => [
    insertion(body.start, '{ try '),
    insertion(body.end, ` finally { if (true) throw new java.lang.Error("${word}") {}; } }`),
  ],
};
