import os from 'node:os';
import { assertFullReward } from '../authoring/prove.js';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { Remembered } from '../core/memo.js';
import { forEachInParallel } from '../core/parallel.js';
import type { Executor } from '../execution/executor.js';
import { unrunnableSignals } from '../task/rubric.js';
import { resolveToolchain, type Toolchain, toolchainDifferences } from '../toolchain/host/resolve.js';
import { surroundingsOf } from '../toolchain/host/surroundings.js';
import type { TaskEntry } from './format.js';
import type { Package } from './read.js';

interface Doubt {
  entry: TaskEntry;
  differences: string[];
  admitted: Remembered;
}

/** This host's counterpart of a toolchain that a package records. */
export function toolchainHere({ programs, hints }: Pick<Toolchain, 'programs' | 'hints'>): Toolchain {
  return resolveToolchain(
    programs.map((program) => [program]),
    hints,
  );
}

/** The tasks that were proved on another toolchain, and not yet seen to work on this one. */
function doubtsAbout({ inventory }: Package, entries: TaskEntry[], executor: Executor): Doubt[] {
  const wanted = new Map(entries.map((entry) => [entry.task_id, entry]));
  return inventory.toolchains.flatMap(({ programs, hints, facts, surroundings, tasks }) => {
    const served = tasks.flatMap((id) => wanted.get(id) ?? []);
    if (served.length === 0) return [];
    const toolchain = toolchainHere({ programs, hints });
    const here = {
      ...toolchain.facts,
      sandbox: executor.sandboxKind,
      'other installed files': surroundingsOf(toolchain),
    };
    const then = { ...facts, sandbox: inventory.sandbox, 'other installed files': surroundings };
    const differences = toolchainDifferences(then, here);
    if (differences.length === 0) return [];
    return served
      .map((entry) => ({
        entry,
        differences,
        admitted: new Remembered('admission', [entry.task_id, entry.solution, here]),
      }))
      .filter(({ admitted }) => !admitted.read());
  });
}

/** Reruns the solutions where this host's toolchain differs, so that a missing dependency never turns into zeros. */
export async function admit(
  opened: Package,
  entries: TaskEntry[],
  executor: Executor,
  onProgress?: (done: number, total: number) => void,
): Promise<void> {
  const doubts = doubtsAbout(opened, entries, executor);
  let done = 0;
  await forEachInParallel(doubts, os.availableParallelism(), async ({ entry, differences, admitted }) => {
    // Such a task is served, and each of its episodes ends invalid.
    if (unrunnableSignals(opened.task(entry).document.rubric).length > 0) return;
    try {
      await assertFullReward(
        entry.name,
        opened.task(entry),
        opened.solution(entry),
        entry.solution_finding,
        executor,
      );
    } catch (error) {
      if (codeOf(error) !== 'TASK_REFUSED') throw error;
      const advice = 'Install what is missing, or name the folders that hold it in TRVS_TOOLCHAIN.';
      const message = `This host's toolchain differs from the package's (${differences.join('; ')}). ${advice}\n${messageOf(error)}`;
      throw new TrvsError('TOOLCHAIN_UNFIT', message, { task: entry.name, differences });
    }
    await admitted.write();
    onProgress?.(++done, doubts.length);
  });
}
