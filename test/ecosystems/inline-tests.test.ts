import { expect, test } from 'vitest';
import { inlineTestsOf, separateInlineTests } from '../../src/ecosystems/inline-tests.js';
import { inlineTests } from '../../src/ecosystems/rust/inline-tests.js';
import { withInlineTests } from '../../src/task/inline-tests.js';
import { textFile } from '../../src/tree/files.js';
import { NO_FILES } from '../../src/tree/snapshot.js';
import { treeOf } from '../support/trees.js';

const found = (text) => inlineTests.spansIn(text).map((span) => text.slice(...span).trim());
const TESTS = '#[cfg(test)]\nmod tests { fn a() {} }';

test.each([
  TESTS,
  '/// Why.\n#[allow(unused)]\n#[cfg(all(test, unix))]\nmod t {}',
  '#[test]\n#[should_panic]\nfn a() { let _ = (\'}\', "}\\"", r#"}"}"#, b\'\\\'\'); /* /* } */ } */ } ',
  "#[cfg(test)]\nfn longest<'a>(a: &'a str, _: [u8; 2]) -> &'a str { a }",
  '#[cfg(test)]\nuse std::{fmt, io};',
  '#[cfg(test)]\nmod apart;',
])('finds %j', (item) => {
  expect(found(`//! A crate.\n#![no_std]\n${item}\nfn after() {}\n`)).toEqual([item.trim()]);
});

test.each([
  '#[cfg(not(test))]\nfn a() {}',
  '#[cfg(any(test, feature = "std"))]\nfn a() {}',
  '#[cfg(test)]\n#[macro_use]\nmod macros;',
  `const TEXT: &str = "\n${TESTS}";`,
  `/*\n${TESTS}\n*/ fn a() {}`,
])('leaves %j', (text) => expect(found(text)).toEqual([]));

test('a commit that changes only tests has no solution', () => {
  const changes = [{ path: 'a.rs', content: textFile(`fn f() {}\n\n${TESTS}\n`) }];
  expect(separateInlineTests(changes, treeOf({ 'a.rs': 'fn f() {}\n' }))).toMatchObject({
    tests: [{ path: '.trvs-inline/a.rs' }],
    solution: [],
  });
});

test("the subject's own tests are put back into a file that the fix's commit left alone", () => {
  const subject = treeOf({ 'a.rs': `fn f() {}\n${TESTS}\n`, 'b.rs': TESTS });
  const task = { subject, hidden: null, document: { inline_tests: inlineTestsOf(subject, NO_FILES) } };
  const changes = withInlineTests(task, [
    { path: 'a.rs', content: textFile('fn g() {}\n#[cfg(test)]\nmod tests {}\n') },
  ]);
  expect(changes.map(({ content }) => String(content.bytes))).toEqual([
    `fn g() {}\n#[cfg(any())] #[cfg(test)]\nmod tests {}\n${inlineTests.divider}\n${TESTS}\n`,
  ]);
});
