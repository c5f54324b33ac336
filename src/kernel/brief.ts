import { protectedBy } from '../task/protection.js';
import { weighsFindings } from '../task/rubric.js';
import type { Task } from '../task/task.js';
import { quotesOf } from './quotes.js';

const MAX_PROTECTED_LISTED = 40;
const MAX_FILES_LISTED = 200;

/** Characters of source that a one-shot prompt quotes. */
export const SOURCE_BUDGET = 40_000;

export const EXAMPLE_PATCH = '--- a/path/to/file\n+++ b/path/to/file\n@@ -1 +1 @@\n-old line\n+new line\n';

export const EXAMPLE_FINDING = {
  summary: 'What was wrong, and why the change mends it.',
  citations: [{ path: 'path/to/file', start_line: 1, end_line: 1, quote: 'line 1 of the unpatched file' }],
};

/** A fence that no line of the text can close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

function fileList(task: Task): string {
  const { subject } = task;
  const depth = (path: string): number => path.split('/').length;
  // When not all fit, the ones nearest the top say most about the layout.
  const listed = [...subject.paths()]
    .sort((a, b) => depth(a) - depth(b))
    .slice(0, MAX_FILES_LISTED)
    .sort();
  const more = subject.countUnder('') - listed.length;
  return fenced([...listed, ...(more > 0 ? [`… and ${more} more, in deeper folders`] : [])].join('\n'));
}

/** The protected files that an agent might not take for tests: those at the top, and those that check. */
function protectedExamples({ document, subject }: Task): string[] {
  const isProtected = protectedBy(document.protected, subject);
  const atTop = [...subject.paths()].filter(
    (path) => !path.includes('/') && isProtected({ path, content: null }),
  );
  return [...new Set([...document.checkers, ...atTop])].slice(0, MAX_PROTECTED_LISTED);
}

function rules(task: Task): string[] {
  const { document } = task;
  const examples = document.editable ? [] : protectedExamples(task);
  const { editable, pinned_paths, rubric } = document;
  const code = (items: string[]): string => items.map((item) => `\`${item}\``).join(', ');
  return [
    editable
      ? `- You may change ${code(editable)}. Other changes are dropped before the tests run.`
      : '- Changes to tests, to dependencies and to the configuration of the test runner are dropped before the tests run. So is a new module with the name of an installed one.',
    ...(examples.length > 0
      ? [`- That includes ${code(examples)}, so a fix must not depend on changing them.`]
      : []),
    ...(pinned_paths.length > 0 ? [`- Leave ${code(pinned_paths)} as it is.`] : []),
    ...(document.pinned_engines.length > 0 ? ['- Behaviour outside the objective must not change.'] : []),
    ...(weighsFindings(rubric)
      ? [
          '- A finding is scored too: a summary, and citations of the faulty lines. Lines count from 1, both ends included, and each quote is exactly those lines of the unpatched file.',
        ]
      : []),
  ];
}

/**
 * The part of a prompt that every runner shares. It holds nothing hidden, and nothing drawn from the solution.
 * An agent that can read the files needs no budget for source.
 */
export function briefOf(task: Task, sourceBudget = 0): string {
  const shown = quotesOf(task, sourceBudget).map(({ title, text }) => `## ${title}\n\n${fenced(text)}`);
  return [
    `# Objective\n\n${task.document.objective}`,
    `# Files\n\n${fileList(task)}`,
    ...shown,
    `# Rules\n\n${rules(task).join('\n')}`,
  ].join('\n\n');
}
