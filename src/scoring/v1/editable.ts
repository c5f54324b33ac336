// The part of residency.patch.v1 that says which changes reach the tests.
import { allowedBy, type ChangeTest, reservedBy } from '../../task/protection.js';
import type { Task } from '../../task/task.js';
import { NO_FILES } from '../../tree/snapshot.js';
import { defaultRule } from './default-rule.js';

export function editableInV1({ document, subject, hidden }: Task): ChangeTest {
  const { editable, env, tests, hidden_deletes, dependency_paths } = document;
  const isReserved = reservedBy(hidden, [...hidden_deletes, ...dependency_paths]);
  const isAllowed =
    editable === null
      ? defaultRule({ commands: tests.map(({ run }) => run), env, hidden: hidden ?? NO_FILES }, subject)
      : globRule(editable);
  return (change) => !isReserved(change.path) && isAllowed(change);
}

function globRule(globs: string[]): ChangeTest {
  const allows = allowedBy(globs);
  return ({ path }) => allows(path);
}
