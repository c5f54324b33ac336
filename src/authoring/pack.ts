import fs from 'node:fs';
import path from 'node:path';
import { sweepStaging, withStaging } from '../core/atomic.js';
import { hasOwnId, renderDocument } from '../core/documents.js';
import { codeOf, TrvsError } from '../core/errors.js';
import { Remembered } from '../core/memo.js';
import { forEachInParallel } from '../core/parallel.js';
import { type Executor, LocalPool } from '../execution/executor.js';
import { lazySandbox } from '../execution/sandbox.js';
import type { SandboxKind } from '../execution/workspace.js';
import { type Bundle, LAYER_FOLDER } from '../package/format.js';
import { describePackage, type PackageSummary } from '../package/summary.js';
import { assertReplaceable, installPackage, writePackage } from '../package/write.js';
import { patchId } from '../scoring/receipt.js';
import { Task, taskSchema } from '../task/task.js';
import { surroundingsOf } from '../toolchain/host/surroundings.js';
import { type Draft, Drafter } from './draft.js';
import { DEFAULT_PROOFS, proveTask, taskRefused } from './prove.js';
import { readSource } from './source.js';

export interface PackOptions {
  proofs?: number;
  jobs?: number;
  sandbox?: SandboxKind;
  /** Leave out a task that is refused, instead of failing. */
  skipBroken?: boolean;
  onProgress?(done: number, total: number): void;
}

export interface PackResult extends PackageSummary {
  /** How many tasks were proved before, unchanged, on this toolchain. */
  proofs_reused: number;
  skipped: { name: string; reason: string }[];
}

const TASK_FAULTS = [
  'TASK_REFUSED',
  'SOURCE_INVALID',
  'SOURCE_NOT_FOUND',
  'LAYER_FILE_UNSUPPORTED',
  'TOOLCHAIN_MISSING',
];

function readProof(bytes: Buffer | undefined): Task['document'] | undefined {
  try {
    const document = taskSchema.parse(JSON.parse(String(bytes)));
    return hasOwnId('task', document) ? document : undefined;
  } catch {
    return undefined;
  }
}

/** Proves a draft, unless this user has proved the very same one on the same toolchain. */
async function proveOnce(
  draft: Draft,
  executor: Executor,
  proofs: number = DEFAULT_PROOFS,
): Promise<{ task: Task; reused: boolean }> {
  const { task, solution, finding, source } = draft;
  const { name: _name, splits: _splits, description: _description, ...settings } = source;
  const inputs = [
    task.id,
    patchId(solution),
    finding,
    settings,
    task.toolchain().facts,
    surroundingsOf(task.toolchain()),
    executor.sandboxKind,
    proofs,
  ];
  const proof = new Remembered('proof', inputs);
  const known = readProof(proof.read());
  if (known) return { task: new Task(known, task.place), reused: true };
  const proven = await proveTask(draft, executor, proofs);
  await proof.write(renderDocument(proven.document));
  return { task: proven, reused: false };
}

class Packing {
  readonly skipped: PackResult['skipped'] = [];
  reused = 0;

  constructor(private readonly options: PackOptions) {}

  /** Gives undefined for a task that is left out. */
  async attempt<T>(name: string, work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!this.options.skipBroken || !TASK_FAULTS.includes(codeOf(error) ?? '')) throw error;
      const { detail, message } = error as TrvsError;
      this.skipped.push({ name, reason: String(detail.reason ?? message) });
      return undefined;
    }
  }

  async proveAll(drafts: Draft[], pool: LocalPool): Promise<Draft[]> {
    const tasks = new Map<Draft, Task>();
    let done = 0;
    await forEachInParallel(drafts, pool.jobs, async (draft) => {
      const proof = await this.attempt(draft.source.name, () => proveOnce(draft, pool, this.options.proofs));
      if (proof) tasks.set(draft, proof.task);
      if (proof?.reused) this.reused++;
      this.options.onProgress?.(++done, drafts.length);
    });
    const proven = new Map<string, Draft>();
    for (const draft of drafts) {
      const task = tasks.get(draft);
      await this.attempt(draft.source.name, async () => {
        const twin = task && proven.get(task.id);
        if (twin)
          throw taskRefused(
            draft.source.name,
            `it is the same task as ${twin.source.name}. Remove one of them.`,
          );
        if (task) proven.set(task.id, { ...draft, task });
      });
    }
    return [...proven.values()];
  }
}

/** Seals and proves an environment's source, and writes the package whole or not at all. */
export async function pack(
  sourceFolder: string,
  packageFolder: string,
  options: PackOptions = {},
): Promise<PackResult> {
  const source = readSource(sourceFolder);
  const target = fs.existsSync(packageFolder) ? fs.realpathSync(packageFolder) : path.resolve(packageFolder);
  assertReplaceable(target);
  sweepStaging(path.dirname(target));
  const packing = new Packing(options);
  return withStaging(target, async (staged) => {
    const drafter = new Drafter(source, path.join(staged, LAYER_FOLDER));
    const drafts: Draft[] = [];
    for (const task of source.tasks)
      await packing.attempt(task.name, async () => drafts.push(await drafter.draft(task)));

    const secrets = [staged, target, ...new Set(drafts.flatMap((draft) => draft.secrets))];
    const pool = new LocalPool(lazySandbox(options.sandbox, secrets), options.jobs);
    const proven = await packing.proveAll(drafts, pool).finally(() => pool.close());
    if (proven.length === 0) {
      const reasons = packing.skipped.map(({ name, reason }) => `\n${name}: ${reason}`).join('');
      throw new TrvsError('TASK_REFUSED', `Every task is refused, so there is nothing to pack.${reasons}`, {
        skipped: packing.skipped,
      });
    }

    const bundle: Bundle = await writePackage(
      staged,
      source,
      proven,
      drafter.archiveDigests,
      pool.sandboxKind,
    );
    await installPackage(staged, target);
    return {
      ...describePackage(
        bundle,
        proven.map(({ task }) => task),
      ),
      proofs_reused: packing.reused,
      skipped: packing.skipped,
    };
  });
}
