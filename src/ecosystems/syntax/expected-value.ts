// Which side of an equality is the expected one. Either would make a sound probe, but only this one exposes a result
// that equals everything.
import type { SyntaxNode } from './tree.js';

const WRITTEN_OUT =
  /^(?:integer|float|number|\w*string|true|false|none|null|undefined|unary_\w+|list|tuple|set|dictionary|array|object)$/;
const CONTAINER = /^(?:list|tuple|set|dictionary|array|object|pair)$/;

export function isWrittenOut(node: SyntaxNode): boolean {
  return WRITTEN_OUT.test(node.type);
}

export function isNumber(node: SyntaxNode): boolean {
  return /^-?[\d.]+$/.test(node.text);
}

function likenessToExpected(node: SyntaxNode): number {
  if (isWrittenOut(node)) return 3;
  if (/^\w*(?:expect|want)\w*$/i.test(node.text)) return 2;
  return node.type.startsWith('call') ? 0 : 1;
}

export function expectedOf(left: SyntaxNode, right: SyntaxNode): SyntaxNode {
  return likenessToExpected(left) > likenessToExpected(right) ? left : right;
}

/** The innermost values of a container that is written out, or else the value itself. */
export function leavesOf(node: SyntaxNode): SyntaxNode[] {
  const inner = CONTAINER.test(node.type) ? node.children.filter(({ role }) => role !== 'key') : [];
  const leaves = inner.filter(({ type }) => !/splat|spread|shorthand|method/.test(type)).flatMap(leavesOf);
  return leaves.length > 0 ? leaves : [node];
}

/** A placeholder such as `mock.ANY` accepts whatever it is compared with. */
export function acceptsAnything(node: SyntaxNode): boolean {
  return /\b(?:ANY|any|anything)\b/.test(node.text);
}
