import { anyOfTexts } from '../runner-words.js';
import type { DecoySyntax } from '../syntax/syntax.js';
import { insertion, type SyntaxNode } from '../syntax/tree.js';

const EXAMPLE = /^(?:it|specify|example|scenario)$/;
const GROUP = /^(?:describe|context|feature)$/;
const NOT_MET = '::RSpec::Expectations::ExpectationNotMetError';

function methodOf(node: SyntaxNode | undefined): string {
  return (node?.type === 'call' && node.field('method')?.text) || '';
}

/** A pattern for the title of an example or a group. Anything but plain text may stand for anything. */
function titleOf(call: SyntaxNode): string {
  const title = call.field('arguments')?.children[0];
  if (title?.type !== 'string') return '.*';
  return title.children
    .map(({ type, text }) => (type === 'string_content' ? anyOfTexts([text]) : '.*'))
    .join('');
}

/** Leaves the mark if an expectation holds, and carries on if it does not. */
function probe(expectation: string, word: string): string {
  return `(begin; ${expectation}; @${word} = true; rescue ${NOT_MET}; end)`;
}

export const decoys: DecoySyntax = {
  testsIn: (root) =>
    root.all().flatMap((call) => {
      const body = EXAMPLE.test(methodOf(call)) && call.field('block')?.field('body');
      if (!body) return [];
      const titles = [call, ...call.ancestors.filter((one) => GROUP.test(methodOf(one)))]
        .slice(0, 3)
        .reverse()
        .map(titleOf);
      const pattern = new RegExp(`${titles.join(' ?').replace(/(?:\.\* ?\??)+/g, '.*')}(?: \\(\\d+\\))?$`);
      const weight = 1 + titles.join('').replaceAll('.*', '').length;
      return { body, fit: (name: string) => (pattern.test(name) ? weight : 0) };
    }),
  probes(node, { word }) {
    const [receiver, matcher] = [node.field('receiver'), node.field('arguments')?.children[0]];
    const isEquality =
      methodOf(node) === 'to' && methodOf(receiver) === 'expect' && /^eql?$/.test(methodOf(matcher));
    const expected = matcher?.field('arguments')?.children[0];
    if (!isEquality || !expected || /<<[~-]?\W?[A-Z]/.test(node.text)) return [];
    return [
      node.replacedBy(probe(node.with([expected.replacedBy(`[${expected.text}, "${word}"].last`)]), word)),
    ];
  },
  /**
   * An example keeps its own exception, or else fails as an expectation does, so hiding one kind of failure passes.
   * `aggregate_failures` lets a failed expectation go on, but fails the example in the end.
   */
  gates({ body }, word) {
    const fail = `raise ${NOT_MET}, "${word}" unless $! || defined?(@${word})`;
    const last = `${probe('expect(0).to eq(1)', word)}; ${fail}`;
    return [insertion(body.start, 'begin; '), insertion(body.end, `\nensure; ${last}; end\n`)];
  },
};
