// Tests that lie in a source file cannot be hidden or protected as files are. They are laid over it instead.
import { type Change, type FileContent, textFile } from '../tree/files.js';
import type { InlineTests } from './document.js';
import type { Runnable } from './task.js';

/** A hidden file under this folder holds the tests of the source file of the same path, in place of the subject's. */
export const INLINE_FOLDER = '.trvs-inline';

export function textAt(text: string, spans: [number, number][]): string {
  return spans.map(([start, end]) => `${text.slice(start, end)}\n`).join('');
}

function textOf(content: FileContent | null | undefined): string | undefined {
  return content && content.mode !== 'symlink' ? content.bytes.toString() : undefined;
}

function overlaid({ subject, hidden }: Runnable, rule: InlineTests, changes: Map<string, Change>): Change[] {
  return Object.entries(rule.files).flatMap(([path, spans]) => {
    const apart = `${INLINE_FOLDER}/${path}`;
    const hiddenTests = textOf(changes.get(apart)?.content ?? hidden?.read(apart));
    const change = changes.get(path);
    if (change ? !change.content : hiddenTests === undefined) return [];
    const before = textOf(subject.read(path)) ?? '';
    // A symlink would bring another file's tests.
    const source = change ? (textOf(change.content) ?? '') : before;
    const code = source.replace(new RegExp(rule.start, 'gm'), (start) => rule.off + start);
    return { path, content: textFile(code + rule.divider + (hiddenTests ?? textAt(before, spans))) };
  });
}

/** Some changes, with the tests in their source files switched off and the task's own added. */
export function withInlineTests(task: Runnable, changes: Change[]): Change[] {
  const byPath = new Map(changes.map((change) => [change.path, change]));
  for (const rule of task.document.inline_tests)
    for (const change of overlaid(task, rule, byPath)) byPath.set(change.path, change);
  return [...byPath.values()];
}
