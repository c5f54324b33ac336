// What belongs to no one language: the usual names of test folders, the shell, and make.
import { decodeText } from '../../core/text.js';
import type { TreeView } from '../../tree/files.js';
import type { Ecosystem, Expansion, Step } from '../ecosystem.js';
import { inWorkspace, valuesOf } from '../runner-words.js';

/** These hold tests where a hidden file lies in them, or the command names them. */
export const MAYBE_TEST_FOLDER = /^(?:test|testing|specs?|e2e|fixtures|t)$/;

const SUPPORT = '{fixture,fixtures,helper,helpers,support,mocks,snapshots,testdata}';
export const TEST_SUPPORT = [`**/${SUPPORT}`, `**/${SUPPORT}.*`, `**/_${SUPPORT}`, `**/__${SUPPORT}__`];

function makefilesOf({ words, folder }: Step): { folder: string; files: string[] } | undefined {
  if (!/^g?make$/.test(words[0] ?? '')) return undefined;
  const entered = inWorkspace(folder, [...valuesOf('-C', words), ...valuesOf('--directory', words)][0] ?? '');
  const named = [...valuesOf('-f', words), ...valuesOf('--file', words)];
  const names = named.length > 0 ? named : ['GNUmakefile', 'makefile', 'Makefile'];
  return { folder: entered, files: names.map((name) => inWorkspace(entered, name)) };
}

/** Every recipe, since only make itself could tell which of them run. */
function recipesOf(step: Step, tree: TreeView): Expansion[] | undefined {
  const found = makefilesOf(step);
  return found?.files.flatMap((file) =>
    [...decodeText(tree.read(file)?.bytes ?? Buffer.alloc(0)).matchAll(/^\t[@+-]*(.*)/gm)].map(
      ([, text = '']) => ({
        text,
        folder: found.folder,
        file,
      }),
    ),
  );
}

export const common: Ecosystem = {
  name: 'common',
  files: {
    tests: [
      '**/{tests,Tests,unittests,testdata}/*',
      '**/__{tests,mocks,snapshots,fixtures}__',
      '**/*.{snap,snapshot,bats}',
      '**/*_test.{sh,exs,dart,lua,zig}',
    ],
    runnable: ['**/*.bats', '**/*_test.sh'],
    litter: ['.cache/', '*.orig', '*.rej', '*.swp', '.DS_Store', 'nohup.out'],
    litterMarks: ['.git', 'CACHEDIR.TAG'],
    caches: ['.cache', '.tmp'],
  },
  isSource: (path) => /\.(?:sh|bash|bats)$/.test(path),
  expand: recipesOf,
  namedFiles: ({ steps }) =>
    steps.filter(({ isInFile }) => !isInFile).flatMap((step) => makefilesOf(step)?.files ?? []),
};
