import type { Deed, Syntax } from '../syntax/syntax.js';
import type { SyntaxNode } from '../syntax/tree.js';
import { decoys } from './decoys.js';

const callAt: Syntax['callAt'] = (node) => {
  if (node.type !== 'call') return undefined;
  const callee = node.field('function');
  const user = node.ancestors.find(({ type }) => type !== 'await' && type !== 'as_pattern');
  return {
    name: (callee?.field('attribute') ?? callee)?.text ?? '',
    isStatement: user?.type === 'expression_statement' || user?.type === 'with_item',
  };
};

function deedAt(node: SyntaxNode): Deed | undefined {
  if (node.type === 'assert_statement' || /^(?:assert|fail$)/.test(callAt(node)?.name ?? ''))
    return 'asserts';
  if (node.type === 'raise_statement')
    return /^raise\s+[\w.]*(?:Assertion|Fail|failure)/.test(node.text) ? 'asserts' : 'throws';
  if (node.type === 'yield' || (node.type === 'return_statement' && node.children.length > 0))
    return 'returns';
  const isStore = node.type.endsWith('assignment') && node.field('left')?.type !== 'identifier';
  return isStore || node.type === 'global_statement' ? 'stores' : undefined;
}

function definitionAt(node: SyntaxNode): string | undefined {
  if (/^(?:function|class)_definition$/.test(node.type)) return node.field('name')?.text;
  if (node.parent?.type === 'parameters') return /^\w+(?=.*=)/s.exec(node.text)?.[0];
  if (node.type !== 'assignment') return undefined;
  const left = node.field('left');
  const isLocal = node.ancestors.some(({ type }) => type === 'function_definition');
  return (left?.field('attribute') ?? (left?.type === 'identifier' && !isLocal ? left : undefined))?.text;
}

export const syntax: Syntax = {
  grammarOf: () => 'python',
  decoysFor: () => decoys,
  routineAt(node) {
    const body = node.type === 'function_definition' && node.field('body');
    return body ? { name: node.field('name')?.text ?? '', body } : undefined;
  },
  callAt,
  deedAt,
  definitionAt,
  deadCode: (branches) =>
    `\n\ndef _never_called(value):\n${Array.from({ length: branches }, (_, at) => `    if value == ${at}:\n        return ${at}\n`).join('')}    return value\n`,
};
