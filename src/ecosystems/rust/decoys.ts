import { partsOf } from '../runner-words.js';
import type { DecoySyntax } from '../syntax/syntax.js';
import { insertion, type SyntaxNode } from '../syntax/tree.js';

/** Source can shadow these for the tests that lie in it, so a decoy tries each one that its test uses. */
const FAILING: Record<string, string> = {
  assert: 'assert!(false)',
  assert_eq: 'assert_eq!(0, 1)',
  assert_ne: 'assert_ne!(0, 0)',
  panic: 'panic!()',
};

function attributesOf(item: SyntaxNode): string {
  const before = item.parent?.children.filter(({ end }) => end <= item.start) ?? [];
  const first = before.findLastIndex(({ type }) => type !== 'attribute_item') + 1;
  return before
    .slice(first)
    .map(({ text }) => text)
    .join('');
}

export const decoys: DecoySyntax = {
  testsIn: (root) =>
    root.all().flatMap((node) => {
      const [name = '', body] = [node.field('name')?.text, node.field('body')];
      if (node.type !== 'function_item' || !body) return [];
      const attributes = attributesOf(node);
      if (!/\btest\b/.test(attributes) || attributes.includes('should_panic')) return [];
      const modules = node.ancestors.flatMap(
        (one) => (one.type === 'mod_item' && one.field('name')?.text) || [],
      );
      const path = [name, ...modules].reverse();
      return {
        body,
        fit: (reported: string) =>
          `::${partsOf(reported)[0]}`.endsWith(`::${path.join('::')}`) ? path.length : 0,
      };
    }),
  probes: () => [],
  /** The failure comes when the test is over, so the candidate's code has its turn. One macro that holds lets it pass. */
  gates({ body }, word) {
    const used = Object.entries(FAILING).filter(([name]) => body.text.includes(`${name}!`));
    const probes = used.map(([, call]) => `${word}::panic::catch_unwind(|| { ${call}; }).is_err()`);
    const fails = [`!${word}::thread::panicking()`, ...probes].join(' && ');
    const fail = `${word}::panic::resume_unwind(${word}::boxed::Box::new(()))`;
    const gate = `struct Gate${word}; impl Drop for Gate${word} { fn drop(&mut self) { extern crate std as ${word}; if ${fails} { ${fail} } } } let _${word} = Gate${word};`;
    return [insertion(body.start + 1, gate)];
  },
};
