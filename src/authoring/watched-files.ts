import { editableRule } from '../scoring/v1/editable.js';
import type { Task } from '../task/task.js';

// Each is looked at after every run, and a reward's cost must not grow with the repository.
const MAX_WATCHED = 200;
const CODE = /\.(?:py|[cm]?[jt]sx?|sh|snap)$/;
const IN_TEST_FOLDER = /(?:^|\/)(?:_*(?:tests?|specs?|fixtures|snapshots)_*|testdata)\//;
const REWRITTEN_BY_TOOLS = /__pycache__\/|\.py[co]$/;

/** The subject's code that the default rule takes for tests or for their runner's. */
export function testFilesOf(task: Task): string[] {
  const subject = task.subject.tree();
  const isSource = editableRule({ ...task.editableFacts, editable: null }, subject);
  const deleted = new Set(task.document.hidden_deletes);
  return [...subject.paths()].filter(
    (path) => CODE.test(path) && !deleted.has(path) && !isSource({ path, content: null }),
  );
}

/** The hidden files, then the subject's tests and their data that no patch may change. */
export function filesToWatch(task: Task): string[] {
  const mayChange = task.editableRule();
  const data = [...task.subject.tree().paths()].filter(
    (path) => IN_TEST_FOLDER.test(path) && !REWRITTEN_BY_TOOLS.test(path),
  );
  const deleted = new Set(task.document.hidden_deletes);
  const own = [...testFilesOf(task), ...data].filter(
    (path) => !deleted.has(path) && !path.includes('node_modules/') && !mayChange({ path, content: null }),
  );
  return [...new Set([...(task.hidden?.tree().paths() ?? []), ...own])].slice(0, MAX_WATCHED).sort();
}
