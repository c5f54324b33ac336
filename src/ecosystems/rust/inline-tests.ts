// The items at the top of a Rust file that exist only for its tests.
import type { InlineSyntax } from '../ecosystem.js';

/** Macros stay where they are, since only the code after them can use them. */
const START = String.raw`^(?<!#\[macro_use\]\s{1,2})#\[(?:(?:\w+::)?test(?:\([^\]\n]{0,200}\))?|cfg\((?:test|all\(test\b[^\]\n]{0,200}\))\))\](?!\s{0,9}(?:#\[macro_use|macro_rules|extern crate))`;
/** What may hold a bracket that is none, and the signs that open or end an item. */
const TOKEN =
  /\/\/.*|\/\*|\b[bc]?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\.[^']{0,8})'|#!\[|[{}()[\];]/gu;

/** Comments nest. */
function endOfComment(text: string, from: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(text);
    if (!mark) return text.length;
    depth += mark[0] === '/*' ? 1 : -1;
  }
  return marks.lastIndex;
}

/** Each item, with the comments and attributes before it, and whether one of those marks it as a test's. */
function* itemsOf(text: string): Generator<{ start: number; end: number; isTest: boolean }> {
  const [tokens, marker] = [new RegExp(TOKEN), new RegExp(START, 'my')];
  let [start, depth, isTest, isOfFile] = [0, 0, false, false];
  for (let token = tokens.exec(text); token; token = tokens.exec(text)) {
    const [sign] = token;
    if (sign === '/*') tokens.lastIndex = endOfComment(text, tokens.lastIndex);
    if (depth === 0) {
      marker.lastIndex = token.index - 1;
      isTest ||= sign === '[' && marker.test(text);
      isOfFile = sign === '#![' || sign.startsWith('//!');
    }
    if (/^(?:#!)?[{([]$/.test(sign)) depth++;
    else if (/^[})\]]$/.test(sign)) depth--;
    const end = tokens.lastIndex;
    const isEnd = isOfFile || sign === ';' || (sign === '}' && !/^\s*;/.test(text.slice(end, end + 20)));
    if (depth > 0 || !isEnd) continue;
    yield { start, end, isTest };
    [start, isTest] = [end, false];
  }
}

export const inlineTests: InlineSyntax = {
  start: START,
  off: '#[cfg(any())] ',
  // An attribute that a candidate leaves at the end of the file falls on this, and not on the tests.
  divider: '\n#[cfg(any())] mod end_of_source {}\n',
  spansIn: (text) =>
    /test\b/.test(text)
      ? [...itemsOf(text)].filter(({ isTest }) => isTest).map(({ start, end }) => [start, end])
      : [],
};
