// Finds the tests that lie in source files, for a task to seal and for a commit to be divided by.
import { isUtf8 } from 'node:buffer';
import type { InlineTests } from '../task/document.js';
import { INLINE_FOLDER, textAt } from '../task/inline-tests.js';
import { covering } from '../task/protection.js';
import { type Change, type FileContent, type ListedTree, type TreeView, textFile } from '../tree/files.js';
import type { InlineSyntax } from './ecosystem.js';
import { ECOSYSTEMS, ecosystemOfSource, filesOfKind } from './registry.js';
import { applyEdits } from './syntax/tree.js';

function textOf(content: FileContent | null | undefined): string | undefined {
  return content && content.mode !== 'symlink' && isUtf8(content.bytes)
    ? content.bytes.toString()
    : undefined;
}

export function inlineTestsOf(subject: ListedTree, hidden: ListedTree): InlineTests[] {
  const isTestFile = covering(filesOfKind('tests'));
  return ECOSYSTEMS.flatMap(({ inlineTests, isSource }) => {
    if (!inlineTests) return [];
    const { spansIn, ...rule } = inlineTests;
    const files = [...subject.paths()]
      .filter((path) => isSource?.(path) && !hidden.modeOf(path) && !isTestFile(path))
      .map((path) => [path, spansIn(textOf(subject.read(path)) ?? '')] as const)
      .filter(([path, spans]) => spans.length > 0 || hidden.modeOf(`${INLINE_FOLDER}/${path}`));
    return files.length > 0 ? { ...rule, files: Object.fromEntries(files) } : [];
  });
}

function partsOf(text: string, { spansIn }: InlineSyntax): { code: string; tests: string } {
  const spans = spansIn(text);
  return {
    code: applyEdits(
      text,
      spans.map(([start, end]) => ({ start, end, text: '' })),
    ),
    tests: textAt(text, spans),
  };
}

/** A change to a source file's tests becomes a hidden file, and the rest of it keeps the tests that the subject has. */
export function separateInlineTests(
  changes: Change[],
  subject: TreeView,
): { tests: Change[]; solution: Change[] } {
  const tests: Change[] = [];
  const solution = changes.flatMap((change) => {
    const { path, content } = change;
    const syntax = ecosystemOfSource(path)?.inlineTests;
    const [before, after] = syntax ? [textOf(subject.read(path)), textOf(content)] : [];
    if (!syntax || !content || before === undefined || after === undefined) return change;
    const [old, fixed] = [partsOf(before, syntax), partsOf(after, syntax)];
    if (old.tests === fixed.tests) return change;
    tests.push({ path: `${INLINE_FOLDER}/${path}`, content: textFile(fixed.tests) });
    if (old.code.trimEnd() === fixed.code.trimEnd()) return [];
    return {
      path,
      content: {
        ...content,
        bytes: Buffer.from(`${fixed.code.trimEnd()}\n${old.tests && `\n${old.tests}`}`),
      },
    };
  });
  return { tests, solution };
}
