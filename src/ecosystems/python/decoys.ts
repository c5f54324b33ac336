import { acceptsAnything, expectedOf, isNumber, isWrittenOut, leavesOf } from '../syntax/expected-value.js';
import type { DeclaredTest, DecoySyntax, Unknowable } from '../syntax/syntax.js';
import { type Edit, insertion, type SyntaxNode } from '../syntax/tree.js';

const EQUALITY = /^self\.assert(?:Is|(?:Almost|Count|Dict|List|MultiLine|Sequence|Set|Tuple)?Equals?)$/;
const MOCK_CALL = /\.assert_(?:(?:called|awaited)(?:_once)?_with|any_call)$/;
const NUMPY = /^(?:(?:np|numpy)\.testing\.|npt\.)?assert_(?:allclose|(?:array_)?(?:almost_)?equal)$/;
const RAISES = /^(?:pytest\.raises|self\.assertRaises(Regex)?)$/;
/** A place that every module can reach. */
const MARKS = '__import__("sys").__dict__';
/** Such a decorator may turn an exception before the gate into a pass. */
const FORGIVING = /raise|fail|suppress|error|except|catch/i;

/** Operands for which each of unittest's other assertions is false. */
const FALSE_FOR: Record<string, string[]> = {
  True: ['0'],
  False: ['1'],
  IsNone: ['1'],
  IsNotNone: ['None'],
  NotEqual: ['0', '0'],
  IsNot: ['None', 'None'],
  In: ['0', '[]'],
  NotIn: ['0', '[0]'],
  Greater: ['0', '1'],
  GreaterEqual: ['0', '1'],
  Less: ['1', '0'],
  LessEqual: ['1', '0'],
  IsInstance: ['0', 'str'],
  Regex: ['""', '"x"'],
};

/** What was there is still evaluated, since the rest of the test may need its effects. */
function instead(node: SyntaxNode, value: string): Edit {
  return node.replacedBy(isWrittenOut(node) ? value : `((${node.text}), ${value})[1]`);
}

function unequal(left: SyntaxNode, right: SyntaxNode, { word, number }: Unknowable): Edit[][] {
  const expected = expectedOf(left, right);
  if (acceptsAnything(expected === left ? right : left)) return [];
  return leavesOf(expected).map((leaf) => [instead(leaf, isNumber(leaf) ? number : `"${word}"`)]);
}

function falseConditions(condition: SyntaxNode, values: Unknowable): Edit[][] {
  const [left, right, third] = condition.children;
  if (left && condition.type === 'parenthesized_expression') return falseConditions(left, values);
  if (!left || !right || third) return [];
  const operator = condition.source.slice(left.end, right.start).trim();
  if (operator === 'and') return [left, right].flatMap((one) => falseConditions(one, values));
  if (operator === '==') return unequal(left, right, values);
  return operator === 'in' && left.type === 'string' ? [[left.replacedBy(`"${values.word}"`)]] : [];
}

function falseCalls(call: SyntaxNode, values: Unknowable): Edit[][] {
  const [callee = '', list] = [call.field('function')?.text, call.field('arguments')];
  if (call.type !== 'call' || list?.type !== 'argument_list') return [];
  if (MOCK_CALL.test(callee)) return [[list.replacedBy(`("${values.word}")`)]];
  const operands = list.children.filter(({ type }) => type !== 'keyword_argument');
  const [first, second] = operands;
  if (!first || operands.some(({ type }) => type.endsWith('splat'))) return [];
  if (second && EQUALITY.test(callee)) return unequal(first, second, values);
  if (callee === 'self.assertIn' && first.type === 'string') return [[first.replacedBy(`"${values.word}"`)]];
  const isNumpy = NUMPY.test(callee) && /numpy\.testing|np\.testing/.test(call.source);
  const constants = isNumpy
    ? [values.number, '0']
    : FALSE_FOR[/^self\.assert([A-Z]\w+)$/.exec(callee)?.[1] ?? ''];
  if (!constants || operands.length < constants.length) return [];
  return [constants.map((constant, at) => instead(operands[at] as SyntaxNode, constant))];
}

/** The white space before a statement, if it has its lines to itself. */
function indentOf({ source, start, end }: SyntaxNode): string | undefined {
  const before = source.slice(source.lastIndexOf('\n', start) + 1, start);
  return before.trim() === '' && !/^\s*;/.test(source.slice(end, end + 8)) ? before : undefined;
}

function probes(statement: SyntaxNode, values: Unknowable): Edit[] {
  const [first] = statement.children;
  const indent = statement.type.endsWith('_statement') ? indentOf(statement) : undefined;
  if (!first || indent === undefined) return [];
  const probe = (...lines: string[]): string =>
    [
      'try:',
      ...[...lines, `${MARKS}["${values.word}"] = 1`].map((line) => `\t${line}`),
      'except BaseException: pass',
    ]
      .map((line) => line.replace(/^\t/, '    '))
      .join(`\n${indent}`);
  if (statement.type === 'with_statement') {
    const callee = first.all().find(({ role }) => role === 'function')?.text ?? '';
    const raises = RAISES.exec(callee);
    const fresh = `type("${values.word}", (Exception,), {})${raises?.[1] ? ', "x"' : ''}`;
    return raises
      ? [insertion(statement.start, `${probe(`with ${callee}(${fresh}): pass`)}\n${indent}`)]
      : [];
  }
  const falsify = { assert_statement: falseConditions, expression_statement: falseCalls }[statement.type];
  return (falsify?.(first, values) ?? []).map((edits) => statement.replacedBy(probe(statement.with(edits))));
}

function gates({ body }: DeclaredTest, word: string, atStart: boolean): Edit[] {
  const gate = `assert "${word}" in ${MARKS}`;
  const [first, last] = [body.children[0], body.children.at(-1)] as [SyntaxNode, SyntaxNode];
  const indent = indentOf(first);
  const decorators = body.parent?.parent?.children.filter(({ type }) => type === 'decorator') ?? [];
  const isForgiven = decorators.some(({ text }) => FORGIVING.test(text.split('(', 1)[0] as string));
  if (indent === undefined) return [insertion(first.start, `${gate}; `)];
  if (atStart || isForgiven) return [insertion(first.start, `${gate}\n${indent}`)];
  const returns = body
    .all(({ type }) => type === 'function_definition')
    .filter(({ type }) => type === 'return_statement');
  return [
    ...returns.map(({ start }) => insertion(start, `${gate}; `)),
    insertion(last.end, `\n${indent}${gate}`),
  ];
}

function testsIn(root: SyntaxNode): DeclaredTest[] {
  return root
    .all(({ type }) => type === 'function_definition')
    .filter((node) => node.type === 'function_definition' && node.field('body')?.children.length)
    .map((node) => {
      const [own, ...classes] = [node, ...node.ancestors].flatMap((one) => one.field('name')?.text ?? []);
      const fit = (name: string): number => {
        const words = name.replace(/\[.*| \(\d+\)$/s, '').split(/[^\p{L}\p{N}_]+/u);
        // A test of another class may be inherited.
        const isInOwnClass = classes.every((one) => words.includes(one));
        return words.at(-1) === own ? 1 + (isInOwnClass ? 1 + classes.length : 0) : 0;
      };
      return { body: node.field('body') as SyntaxNode, fit };
    });
}

export const decoys: DecoySyntax = { testsIn, probes, gates };
