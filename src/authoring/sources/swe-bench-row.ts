// One SWE-bench instance: its fields, its fix, and its lists of tests.
import * as z from 'zod';
import { describeIssue } from '../../core/documents.js';
import { TrvsError } from '../../core/errors.js';
import { wordsOfTestId } from '../../ecosystems/python/test-ids.js';
import { NAME_PATTERN } from '../../package/format.js';
import { mention } from '../../scoring/verdict.js';
import type { Task } from '../../task/task.js';
import type { Change } from '../../tree/files.js';
import { applyPatch } from '../../tree/patch/apply.js';
import { Snapshot } from '../../tree/snapshot.js';
import type { Fix } from '../importing/fix.js';
import { readCommit } from '../importing/git-tree.js';
import type { Repository } from '../importing/repository.js';
import { TaskRefusal } from '../refusal.js';

function decoded(value: unknown): unknown {
  try {
    return typeof value === 'string' ? JSON.parse(value.trim() || '[]') : (value ?? []);
  } catch {
    return value;
  }
}

const testList = z
  .preprocess(decoded, z.array(z.string(), 'give a list of tests, or one encoded as JSON'))
  .default([]);
const text = z.string({ error: ({ input }) => (input === undefined ? 'missing' : 'give a string') });

const rowSchema = z.object(
  {
    instance_id: text.trim().regex(NAME_PATTERN, 'use letters, digits, "-", "_" and "."'),
    repo: text.trim().regex(/^(?:\w[\w.-]*\/)?(?!\.+$)[\w.-]+$/, 'give owner/name'),
    base_commit: text.trim(),
    problem_statement: text
      .overwrite((statement) => statement.toWellFormed().replaceAll('\r\n', '\n'))
      .trim()
      .min(1, 'empty'),
    patch: text,
    test_patch: text,
    FAIL_TO_PASS: testList,
    PASS_TO_PASS: testList,
  },
  'a row must be an object',
);

export type Row = z.infer<typeof rowSchema>;

export function parseRow(value: unknown): Row {
  const parsed = rowSchema.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new TrvsError('SOURCE_INVALID', `${parsed.error.issues.map(describeIssue).join('; ')}.`);
}

function changesOf(row: Row, field: 'patch' | 'test_patch', subject: Snapshot): Change[] {
  if (field === 'test_patch' && row[field].trim() === '') return [];
  const outcome = applyPatch(Buffer.from(row[field]), subject);
  if (outcome.applied) return outcome.changes;
  throw new TaskRefusal(
    row.instance_id,
    'does_not_apply',
    `its ${field} does not apply to base_commit. ${outcome.message}`,
  );
}

export function fixOfRow(row: Row, repository: Repository): Fix {
  const base = readCommit(repository, repository.commit(row.base_commit).id);
  const subject = base.tree;
  const tests = changesOf(row, 'test_patch', subject);
  const hidden = Snapshot.writtenBy(tests);
  const named = new Set(
    [...row.FAIL_TO_PASS, ...row.PASS_TO_PASS].map((id) => id.split('::', 1)[0] as string),
  );
  const testFiles = [...named].filter((file) => hidden.modeOf(file) ?? subject.modeOf(file)).sort();
  return {
    name: row.instance_id,
    objective: row.problem_statement,
    description: `From ${row.repo} at ${row.base_commit}.`,
    base,
    tests,
    solution: changesOf(row, 'patch', subject),
    testFiles: testFiles.length > 0 ? testFiles : undefined,
    claims: row.FAIL_TO_PASS,
    check: (task, log) => checkTestLists(row, task, log),
  };
}

/** Refuses a task whose tests contradict the row's lists here, and warns of listed tests that it cannot find. */
function checkTestLists(row: Row, task: Task, log: string): string[] {
  const { expected = [], excused = [] } = task.tests[0] ?? {};
  const [passing, failing] = [new Set(expected.map(wordsOfTestId)), new Set(excused.map(wordsOfTestId))];
  const unfixed = row.FAIL_TO_PASS.filter(
    (id) => failing.has(wordsOfTestId(id)) && !passing.has(wordsOfTestId(id)),
  );
  if (unfixed.length > 0)
    throw new TaskRefusal(
      row.instance_id,
      'solution_fails',
      `with its patch, FAIL_TO_PASS still fails here: ${mention(unfixed)}.`,
      log,
    );
  return (['FAIL_TO_PASS', 'PASS_TO_PASS'] as const).flatMap((list) => {
    const absent = row[list].filter((id) => !passing.has(wordsOfTestId(id)));
    return absent.length > 0 ? [`${list} names tests that were not seen to pass: ${mention(absent)}.`] : [];
  });
}
