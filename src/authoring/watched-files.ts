import { filesOfKind } from '../ecosystems/registry.js';
import type { PathRule } from '../task/document.js';
import { editableIn, litterIn, protectedBy } from '../task/protection.js';
import type { Runnable } from '../task/task.js';

// Each is looked at after every run, and a reward's cost must not grow with the repository.
const MAX_WATCHED = 200;

type Trees = Omit<Runnable, 'id' | 'tests'>;

/** The subject's files that some rules take for tests or for their runner's, and that no tool rewrites. */
export function testFilesOf({ subject, document }: Trees, rules: PathRule[]): string[] {
  const isTest = protectedBy(
    rules.filter(({ only, editable_keys, editable_text }) => !only && !editable_keys && !editable_text),
    subject,
  );
  const isLitter = litterIn(document.litter);
  const installed = new Set(filesOfKind('installed'));
  const deleted = new Set(document.hidden_deletes);
  return [...subject.paths()]
    .filter((path) => isTest({ path, content: null }) && !deleted.has(path) && !isLitter(path))
    .filter((path) => !path.split('/').some((name) => installed.has(name)));
}

/** The hidden files, then the subject's tests and their data that no patch may change. */
export function filesToWatch(task: Trees, rules: PathRule[]): string[] {
  const mayChange = editableIn(task);
  const own = testFilesOf(task, rules).filter((path) => !mayChange({ path, content: null }));
  return [...new Set([...(task.hidden?.paths() ?? []), ...own])].slice(0, MAX_WATCHED).sort();
}
