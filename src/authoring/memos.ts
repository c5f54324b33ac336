// Proofs, passages and migrated tasks in the cache. Their data is kept file by file, since tasks share most of it.
import fs from 'node:fs';
import { checksumOf } from '../core/documents.js';
import { sha256 } from '../core/ids.js';
import { Memo } from '../core/memo.js';
import type { Executor } from '../execution/executor.js';
import { patchId } from '../scoring/receipt.js';
import { CURRENT_VERIFIERS } from '../scoring/verifiers/versions.js';
import { dataOf, unpackTest } from '../task/data.js';
import type { Passage, SealedTest } from '../task/document.js';
import type { FileContent } from '../tree/files.js';
import { NO_FILES, Snapshot } from '../tree/snapshot.js';
import type { Draft } from './draft.js';
import { passagesFor } from './passages/passages.js';
import { DEFAULT_PROOFS, type Proof, proveDraft } from './prove.js';
import type { TaskSpec } from './spec.js';
import type { Survey } from './survey.js';

type StoredProof = Omit<Proof, 'tests'> & { tests: SealedTest[] };

export interface Remembered<Value> {
  value: Value;
  data: Snapshot;
}

export async function remember(memo: Memo, value: object, data: Snapshot): Promise<void> {
  await Promise.all(
    Array.from(data.files, async ([path, entry]) => {
      const text = new Memo('text', entry.sha256);
      const bytes = data.read(path)?.bytes as Buffer;
      if (!fs.existsSync(text.file) || !text.read()?.equals(bytes)) await text.write(bytes);
    }),
  );
  const body = { value, files: Array.from(data.files, ([path, entry]) => [path, entry.sha256]) };
  await memo.write(JSON.stringify({ ...body, checksum: checksumOf(body) }));
}

/** Gives nothing unless all of it is there and whole. */
export function recall<Value>(memo: Memo): Remembered<Value> | undefined {
  try {
    const stored = JSON.parse(String(memo.read()));
    if (stored.checksum !== checksumOf(stored)) return undefined;
    const files = (stored.files as [string, string][]).map(([path, digest]): [string, FileContent] => {
      const bytes = new Memo('text', digest).read();
      if (!bytes || sha256(bytes) !== digest) throw new Error(`${path} is lost`);
      return [path, { mode: 'file', bytes }];
    });
    return { value: stored.value, data: Snapshot.of(files) };
  } catch {
    return undefined;
  }
}

/** All that the outcome of proving a draft depends on. */
export function proofInputs({ id, spec, toolchain }: Draft, { sandboxKind }: Executor): unknown[] {
  return [
    id,
    patchId(spec.solution),
    toolchain.facts,
    toolchain.surroundings(),
    sandboxKind,
    CURRENT_VERIFIERS,
  ];
}

/** Whether a proof has the targets' stages that are asked for, or made the choice itself where none is. */
function hasStagesOf({ spec }: Draft, { tests, choseStages }: StoredProof): boolean {
  return spec.tests.every(({ runsTargetsFirst }, index) => {
    const { targets_first, targets } = tests[index] as SealedTest;
    if (runsTargetsFirst === undefined) return choseStages;
    return targets.length === 0 || runsTargetsFirst === (targets_first !== null);
  });
}

/** Proves a draft, unless this user has proved the very same one on the same toolchain, with as many runs. */
export async function proveOnce(
  draft: Draft,
  executor: Executor,
  proofs: number = DEFAULT_PROOFS,
  surveyed?: Survey,
): Promise<{ proof: Proof; reused: boolean }> {
  const memo = new Memo('proof', proofInputs(draft, executor));
  const known = recall<StoredProof>(memo);
  if (known && known.value.runs >= proofs && hasStagesOf(draft, known.value)) {
    const tests = known.value.tests.map((test, index) => unpackTest(test, index, known.data));
    return { proof: { ...known.value, tests }, reused: true };
  }
  const proof = await proveDraft(draft, executor, proofs, surveyed);
  const { sealed, data } = dataOf(proof.tests);
  await remember(memo, { ...proof, tests: sealed }, data);
  return { proof, reused: false };
}

/** Ranking reads every word of the subject, which would be half the cost of packing it again. */
export async function passagesOnce({ statement, trees, rules }: TaskSpec): Promise<Passage[]> {
  const memo = new Memo('passages', [statement.objective, trees.subject.id, rules.editable]);
  const known = recall<Passage[]>(memo);
  if (known) return known.value;
  const passages = passagesFor(statement.objective, trees.subject, rules.editable);
  await remember(memo, passages, NO_FILES);
  return passages;
}
