import { partsOf } from '../runner-words.js';
import type { DecoySyntax } from '../syntax/syntax.js';
import { insertion } from '../syntax/tree.js';

/** Go has no assertions to replace. A decoy marks the test as failed, and lets it run on into the candidate's code. */
export const decoys: DecoySyntax = {
  testsIn: (root) =>
    root.children.flatMap((node) => {
      const [name = '', body] = [node.field('name')?.text, node.field('body')];
      if (node.type !== 'function_declaration' || !/^Test(?!Main$)/.test(name) || !body) return [];
      return { body, fit: (reported: string) => Number(partsOf(reported).at(-1) === name) };
    }),
  probes: () => [],
  gates({ body }, word) {
    const parameter = body.parent?.field('parameters')?.children[0];
    const name = parameter?.field('name')?.text ?? '_';
    const fail = (handle: string) => insertion(body.start + 1, ` ${handle}.Error("${word}");`);
    if (name !== '_' || !parameter) return [fail(name)];
    return [parameter.replacedBy(`${word} ${parameter.field('type')?.text}`), fail(word)];
  },
};
