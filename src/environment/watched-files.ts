import { editableRule } from '../scoring/editable.js';
import type { Task } from '../scoring/task.js';

// Each is looked at after every run, and a reward's cost must not grow with the repository.
const MAX_WATCHED = 200;
const CODE = /\.(?:py|[cm]?[jt]sx?|sh|snap)$/;

/** The subject's code that the default rule takes for tests or for their runner's. */
export function testFilesOf(task: Task): string[] {
  const subject = task.subject.tree();
  const isSource = editableRule({ ...task.editableFacts, editable: null }, subject);
  const deleted = new Set(task.document.hidden_deletes);
  return [...subject.paths()].filter(
    (path) => CODE.test(path) && !deleted.has(path) && !isSource({ path, content: null }),
  );
}

/** The hidden files, then the subject's tests that no patch may change. */
export function filesToWatch(task: Task): string[] {
  const mayChange = task.editableRule();
  const own = testFilesOf(task).filter((path) => !mayChange({ path, content: null }));
  return [...new Set([...(task.hidden?.tree().paths() ?? []), ...own])].slice(0, MAX_WATCHED).sort();
}
