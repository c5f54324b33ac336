import { expect, test } from 'vitest';
import { writePatch } from '../../../src/tree/patch/write.js';
import { changedTree, randomOf, randomTree, seeds } from './random-trees.js';
import { changesBetween, shown, shownAfter, treeOf } from './support.js';

const RANGE = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/gm;
const off = (random, number = 1) => Math.max(0, Number(number) + random.below(7) - 3);

const DAMAGE = {
  counts: (patch, random) =>
    patch.replace(
      RANGE,
      (_, from, count, to, toCount) => `@@ -${from},${off(random, count)} +${to},${off(random, toCount)} @@`,
    ),
  'line numbers': (patch, random) =>
    patch.replace(
      RANGE,
      (_, from, count = 1, to, toCount = 1) =>
        `@@ -${+from + random.below(9)},${count} +${off(random, to)},${toCount} @@`,
    ),
  'bare @@': (patch) => patch.replace(RANGE, '@@'),
  'blank context': (patch) => patch.replaceAll(/(?<=\n) \n/g, '\n'),
  'trimmed blank context': (patch) => patch.replaceAll(/\n(?: \n)+(?=@@|diff --git|$)/g, '\n'),
  'no `diff --git`': (patch) => patch.replaceAll(/(?<=^|\n)diff --git [^\n]*\n(?=--- )/g, ''),
  // After a CRLF line, a trimmed line is read as CRLF too.
  'no last newline': (patch) => (/\r\n\+.*\n$/.test(patch) ? patch : patch.slice(0, -1)),

  'a fence for each file': (patch) =>
    `\`\`\`\n${patch.replaceAll(/(?<=\n)(?=diff --git )/g, '```\nNext:\n```diff\n')}\n\`\`\``,
  prose: (patch) => `The fix:\n\n${patch}\n- It works now.\n`,
};

test.each(seeds(10))(
  'a damaged diff gives the intended tree or is refused, and is seldom refused (seed %i)',
  (seed) => {
    const random = randomOf(seed);
    let refused = 0;
    for (let round = 0; round < 200; round++) {
      const before = randomTree(random, 4);
      const after = changedTree(random, before);
      const changes = changesBetween(before, after);
      if (changes.length === 0) continue;
      const kinds = random.list(2, () => random.pick(Object.keys(DAMAGE)));
      const ordered = Object.keys(DAMAGE).filter((kind) => kinds.includes(kind));
      const patch = ordered.reduce(
        (text, kind) => DAMAGE[kind](text, random),
        writePatch(changes, treeOf(before)),
      );
      const result = shownAfter(patch, before);
      if (result.applied === false) refused++;
      else expect(result, `${ordered}\n${patch}`).toEqual(shown(after));
    }
    expect(refused).toBeLessThan(15);
  },
);
