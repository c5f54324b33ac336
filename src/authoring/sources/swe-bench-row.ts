// One SWE-bench instance: its fields, its fix, and its lists of tests.
import * as z from 'zod';
import { describeIssue } from '../../core/documents.js';
import { TrvsError } from '../../core/errors.js';
import { NAME_PATTERN } from '../../package/format.js';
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
    lists: { failToPass: row.FAIL_TO_PASS, passToPass: row.PASS_TO_PASS },
  };
}
