// Small changes to code, of the kinds that are spelled alike in most languages.
import type { Edit, SyntaxNode } from './tree.js';

const OPPOSITES = [
  ['==', '!='],
  ['===', '!=='],
  ['<', '<='],
  ['>', '>='],
  ['+', '-'],
  ['+=', '-='],
  ['*', '/'],
  ['&&', '||'],
  ['and', 'or'],
  ['is', 'is not'],
  ['true', 'false'],
  ['True', 'False'],
];
const SWAPS = new Map(OPPOSITES.flatMap((pair) => [pair, pair.toReversed()] as [string, string][]));

function isString({ type }: SyntaxNode): boolean {
  return /^(?:\w+_)?string(?:_literal)?$/.test(type);
}

/** A string that is a whole statement is documentation. */
function isProse(node: SyntaxNode): boolean {
  return isString(node) && node.parent?.type === 'expression_statement';
}

/** The words, signs and strings of some code, without its comments and documentation. */
export function tokensOf(root: SyntaxNode): SyntaxNode[] {
  return root.all(isString).filter((node) => (isString(node) || node.parts.length === 0) && !isProse(node));
}

export function stringsIn(root: SyntaxNode): SyntaxNode[] {
  return tokensOf(root).filter(isString);
}

export function mutationsOf(root: SyntaxNode): Edit[] {
  return tokensOf(root).flatMap((token) => {
    const { text, isNamed, parent } = token;
    if (/^\d{1,9}$/.test(text)) return token.replacedBy(String(Number(text) + 1));
    const isOperator = /operator|binary|assignment/.test(parent?.type ?? '');
    if (/^(?:not|!)$/.test(text) && /^(?:not|unary)_/.test(parent?.type ?? '')) return token.replacedBy('');
    return SWAPS.has(text) && (isNamed || isOperator) ? token.replacedBy(SWAPS.get(text) as string) : [];
  });
}
