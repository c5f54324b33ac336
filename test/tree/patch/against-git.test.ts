import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { expect, test } from 'vitest';
import { writePatch } from '../../../src/tree/patch/write.js';
import { scratch } from '../../support/files.js';
import { changedTree, randomOf, randomTree, seeds } from './random-trees.js';
import {
  apply,
  changesBetween,
  filesOf,
  git,
  repositoryOf,
  shown,
  shownAfter,
  shownAfterGit,
  treeOf,
  writeTree,
} from './support.js';

const DIFF_OPTIONS = [
  ['--no-renames'],
  ['-M', '-U1'],
  ['-C', '--find-copies-harder'],
  ['-B', '-M'],
  ['-U0', '-M'],
  ['--no-prefix', '-U8'],
];

test.each(seeds(12))('what git writes gives the tree that it was made from (seed %i)', (seed) => {
  const random = randomOf(seed);
  const before = randomTree(random);
  const after = changedTree(random, before);
  const repository = repositoryOf([before, after]);
  for (const options of DIFF_OPTIONS) {
    const patch = git(repository, ['diff', '--binary', ...options, 'main^', 'main']);
    // Git cannot apply all that -B makes it write.
    if (options[0] === '-B' && !shownAfterGit(patch, before)) continue;
    expect(shownAfter(patch, before), options.join(' ')).toEqual(shown(after));
    if (options[0] === '--no-prefix') continue;
    expect(apply(patch, before)).toEqual({
      applied: true,
      changes: changesBetween(before, after),
      repairs: [],
    });
    const completion = `\xef\xbb\xbfHere it is:\n\n\`\`\`diff\n${patch.toString('latin1')}\`\`\`\n\n- Done.`;
    expect(shownAfter(Buffer.from(completion.replaceAll('\n', '\r\n'), 'latin1'), before)).toEqual(
      shown(after),
    );
  }
});

test.each(seeds(8))('a mail series gives its last tree (seed %i)', (seed) => {
  const random = randomOf(seed);
  const trees = [randomTree(random, 15)];
  for (let commit = 0; commit < 3; commit++) trees.push(changedTree(random, trees.at(-1)));
  const message =
    'Fix it\n\n- one\n-two\n+three\n\n    --- a/m.py\n    +++ b/m.py\n    @@ -1 +1 @@\n    -x\n    +y\n';
  const repository = repositoryOf(trees, message);
  for (const command of [
    ['format-patch', '--stdout'],
    ['format-patch', '--stdout', '--signature=Bye'],
    ['log', '--reverse', '--binary'],
  ]) {
    const series = git(repository, [...command, 'main~3..main']);
    expect(shownAfter(series, trees[0])).toEqual(shown(trees[3]));
    expect(apply(series, trees[0]).repairs).toEqual([]);
  }
});

test.each(seeds(6))('`diff -ruN` gives the tree that it was made from (seed %i)', (seed) => {
  const random = randomOf(seed);
  const plain = (files) =>
    new Map(
      [...files].filter(
        ([name, { mode, bytes }]) =>
          /[.\d]/.test(name) && mode === 'file' && bytes.length > 0 && !bytes.includes(0),
      ),
    );
  const before = plain(randomTree(random));
  const after = plain(changedTree(random, before));
  const cwd = scratch();
  writeTree(path.join(cwd, 'old'), before);
  writeTree(path.join(cwd, 'new'), after);
  const env = { ...process.env, LC_ALL: 'C', TZ: random.pick(['UTC', 'EST5', 'IST-5:30']) };
  const { stdout } = spawnSync('diff', ['-ruN', 'old', 'new'], { cwd, env });
  expect(shownAfter(stdout, before)).toEqual(shown(after));
  expect(apply(stdout, before).repairs).toEqual([]);
});

/** Hunks cut from a file of few distinct lines, with wrong line numbers and in any order. */
function repetitiveCase(random) {
  const lines = random.list(12 + random.below(40), () => random.pick(['a\n', 'a\n', 'b\n', '\n']));
  const hunks = random.list(1 + random.below(3), () => {
    const [leading, removed, added, trailing] = [
      random.below(3),
      random.below(2),
      1 + random.below(3),
      random.below(8) ? 1 + random.below(2) : 0,
    ];
    const length = Math.max(1, leading) + removed + trailing;
    const start = trailing ? random.below(lines.length - length) : lines.length - length;
    const body = lines
      .slice(start, start + length)
      .map((line, at) => (removed && at === Math.max(1, leading) ? '-' : ' ') + line);
    body.splice(length - trailing, 0, ...random.list(added, () => random.pick(['+a\n', '+new\n'])));
    const near = () => Math.max(2, start + random.below(13) - 6);
    return `@@ -${near()},${length} +${near()},${length - removed + added} @@\n${body.join('')}`;
  });
  return { files: { f: lines.join('') }, patch: `--- a/f\n+++ b/f\n${hunks.join('')}` };
}

test.each(seeds(8))('among repeated contexts, the choice is that of `git apply` (seed %i)', (seed) => {
  const random = randomOf(seed);
  let compared = 0;
  for (const { files, patch } of random.list(30, () => repetitiveCase(random))) {
    const expected = shownAfterGit(patch, files);
    if (!expected || expected.f === shown(files).f) continue;
    expect(shownAfter(patch, files), JSON.stringify({ files, patch })).toEqual(expected);
    compared++;
  }
  expect(compared).toBeGreaterThan(10);
});

test('a binary delta is applied', () => {
  const random = randomOf(1);
  const old = Buffer.from(random.list(200_000, () => random.below(256)));
  const after = {
    blob: Buffer.concat([old.subarray(0, 150_000), Buffer.from('\0new'), old.subarray(150_100)]),
  };
  const patch = git(repositoryOf([{ blob: old }, after]), ['diff', '--binary', 'main^', 'main']);
  expect(patch.toString()).toContain('\ndelta ');
  expect(shownAfter(patch, { blob: old })).toEqual(shown(after));
  expect(shownAfter(patch.toString().trim(), { blob: old })).toEqual(shown(after));
  expect(apply(patch, after).code).toBe('already_applied');
  expect(apply(patch, { blob: 'other' }).code).toBe('context_mismatch');
});

function expectRoundTrip(before, after) {
  const changes = changesBetween(before, after);
  const patch = writePatch(changes, treeOf(before));
  expect(shownAfterGit(patch, before)).toEqual(shown(after));
  expect(shownAfter(patch, before)).toEqual(shown(after));
  expect(apply(patch, before).repairs).toEqual([]);
  return patch;
}

test.each(seeds(20))('git and trvs both read what trvs writes (seed %i)', (seed) => {
  const random = randomOf(seed);
  const before = randomTree(random);
  expectRoundTrip(before, changedTree(random, before));
});

test('a written patch is the one that git writes, without the index line', () => {
  const numbers = Array.from({ length: 30 }, (_, line) => `${line}\n`).join('');
  const [before, after] = [
    { f: numbers },
    { f: numbers.replace('\n4\n', '\nfour\n').replace('29\n', '29') },
  ].map(filesOf);
  const expected = git(repositoryOf([before, after]), ['diff', 'main^', 'main']).toString();
  expect(expectRoundTrip(before, after)).toBe(expected.replace(/^index .*\n/m, ''));
});

test('large rewritten, reordered and deleted files are written within the limits of a patch', () => {
  const lines = Array.from({ length: 20_000 }, (_, line) => `line ${line}\n`);
  const text = lines.join('');
  const before = filesOf({ rewritten: text, reordered: text, deleted: text.repeat(45) });
  const after = filesOf({ rewritten: text.toUpperCase(), reordered: lines.toReversed().join('') });
  expect(expectRoundTrip(before, after).length).toBeLessThan(3_000_000);
});
