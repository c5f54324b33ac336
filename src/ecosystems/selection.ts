// Ways to run a command's targets and few other tests. `pack` finds out which of them works.
import { KiB } from '../core/sizes.js';
import type { ProvedTest } from '../task/data.js';
import type { TaskTrees } from '../task/task.js';
import { stackTrees } from '../tree/files.js';
import { NO_FILES } from '../tree/snapshot.js';
import { ECOSYSTEMS, RUNNERS } from './registry.js';
import { byRunner } from './steps.js';

export type Selection = NonNullable<ProvedTest['targets_first']>;

/** A selection is sealed in every episode. */
const MAX_SELECTION_BYTES = 4 * KiB;

/** Those that the targets' names spell, as a path or a module, or else those that come with the fix. */
function likelyFiles(targets: string[], testFiles: string[], { hidden }: TaskTrees): string[] {
  const dotted = (text: string): string => `.${text.replace(/[^\w-]+/g, '.')}.`;
  const names = targets.map(dotted).join('\n');
  const spelled = testFiles.filter((file) => names.includes(dotted(file.replace(/\.\w+$/, ''))));
  return spelled.length > 0 ? spelled : testFiles.filter((file) => hidden?.modeOf(file));
}

/** The cheapest first. A guard selects behind a script too, where the words of a command cannot be changed. */
export function selectionsOf(test: ProvedTest, trees: TaskTrees, testFiles: string[]): Selection[] {
  const tree = stackTrees([trees.hidden ?? NO_FILES, trees.subject]);
  const guarded = test.guard ? RUNNERS.find(({ name }) => name === test.runner?.name) : undefined;
  const pattern = guarded?.patternFor?.(test.targets);
  const selectionIn = (files: string[]): Selection => ({
    run:
      byRunner(test.run, tree, ({ runner }, at) => runner?.select?.(test.run, at, test.targets, files)) ??
      test.run,
    env: {
      ...(pattern && { TRVS_GUARD_NAMES: pattern }),
      ...(guarded && files.length > 0 && { TRVS_GUARD_FILES: files.join('\n') }),
    },
  });
  const whole = JSON.stringify({ run: test.run, env: {} });
  const texts = [likelyFiles(test.targets, testFiles, trees), []].map((files) =>
    JSON.stringify(selectionIn(files)),
  );
  const selections: Selection[] = [...new Set(texts)]
    .filter((text) => text !== whole && text.length - whole.length <= MAX_SELECTION_BYTES)
    .map((text) => JSON.parse(text));
  const direct = selections
    .slice(0, 1)
    .flatMap(({ run, env }) =>
      ECOSYSTEMS.map(({ withoutLauncher }) => withoutLauncher?.(run, tree)).flatMap((words) =>
        words ? { run: words, env } : [],
      ),
    );
  return [...direct, ...selections];
}
