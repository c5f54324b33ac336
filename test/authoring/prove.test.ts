import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { expectedTries } from '../../src/authoring/importing/harvest.js';
import { pack } from '../../src/authoring/pack.js';
import { mine } from '../../src/authoring/sources/history.js';
import { withKnownNames } from '../../src/scoring/dated-names.js';
import { answer, FIX, packToy, toyTask, WRONG, writeSource } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { kernelFor, scoreIn } from '../support/kernel.js';
import { add, COMMAND, commit, fixedRepository, git, repository, version, wants } from './sources/support.js';

const packed = (source, options) => pack(source, `${scratch()}/pkg`, { proofs: 2, ...options });
const rewardsOf = async (pkg, ...patches) => {
  const kernel = await kernelFor(pkg);
  return Promise.all(patches.map(async (patch) => (await scoreIn(kernel, patch)).receipt.reward));
};

test.runIf(process.getuid() === 0)(
  "a refusal names a toolchain's folder that only root can read",
  async () => {
    const folder = writeFiles(scratch(), { library: 'x' });
    const files = {
      'hidden/test/run.sh': `. ./answer.sh; [ $answer = 2 -a -r ${folder}/library ] || printf "not "; echo "ok - two"; echo 1..1\n`,
    };
    const packing = () => packToy({ files, tasks: [toyTask({ toolchain: [folder] })] });
    fs.chmodSync(folder, 0o750);
    await expect(packing()).rejects.toThrow(`chmod -R o+rX ${folder}`);
    fs.chmodSync(folder, 0o755);
    expect(await rewardsOf(await packing(), FIX)).toEqual([1]);
  },
);

describe('a test that exists only through the solution', () => {
  // It runs the tests that the source declares, as doctests and inline test modules are run.
  const runner = (own) => ({
    'hidden/test/run.sh': `inline=; . ./answer.sh; echo "ok - loads"; ${own}
n=2; for name in $inline; do echo "ok - $name"; n=$((n + 1)); done; echo "1..$n"\n`,
    'solution.patch': answer('answer=2; inline=private_helper'),
  });

  test('is no target, so a task with no other is refused', async () => {
    await expect(packToy({ files: runner('echo "ok - old"') })).rejects.toMatchObject({
      code: 'TASK_REFUSED',
      detail: { kind: 'target_in_solution', reason: expect.stringContaining('private_helper') },
    });
  });

  test('is not expected beside a real target', async () => {
    const pkg = await packToy({ files: runner('[ $answer = 2 ] || printf "not "; echo "ok - two"') });
    expect(await rewardsOf(pkg, FIX, answer('answer=3; inline=private_helper'))).toEqual([1, 0]);
  });

  test('is one that is named after a number or a file that the solution brings', async () => {
    const script = `. ./answer.sh; echo "ok - takes $size"; [ $answer = 2 ] || printf "not "; echo "ok - two"; echo 1..2\n`;
    const pkg = await packToy({
      files: { 'hidden/test/run.sh': script, 'solution.patch': answer('answer=2; size=4096') },
    });
    expect(await rewardsOf(pkg, answer('answer=2; size=512'), WRONG)).toEqual([1, 0]);
  });

  test('is not one that the subject reports without the hidden files', async () => {
    const old = `. ./answer.sh; [ -z "$broken" ] || printf "not "; echo "ok - $(echo zreg)ress"`;
    const pkg = await packToy({
      files: {
        'subject/test/run.sh': `${old}; echo 1..1\n`,
        'hidden/test/run.sh': `. ./answer.sh; [ $answer = 2 ] || exit 1; echo "ok - two"; ${old}; echo 1..2\n`,
        'solution.patch': answer('answer=2 # see zregress'),
      },
    });
    expect(await rewardsOf(pkg, FIX, answer('answer=2; broken=yes'))).toEqual([1, 0]);
  });

  test('is not one that a failure kept from running', async () => {
    const script =
      '. ./answer.sh; [ $answer -gt 1 ] || { echo "not ok - big"; echo 1..1; exit; }\necho "ok - big"; [ $answer = 2 ] || printf "not "; echo "ok - two"; echo 1..2\n';
    expect(await rewardsOf(await packToy({ files: { 'hidden/test/run.sh': script } }), FIX, WRONG)).toEqual([
      1, 0,
    ]);
  });
});

test("a test with a date in its name is expected, and known again under another day's", async () => {
  const calendar = writeFiles(scratch(), { today: new Date().toUTCString().slice(0, 16) });
  const script = `. ./answer.sh; [ $answer = 2 ] || printf "not "; echo "ok 1 - on $(cat ${calendar}/today)"
echo "not ok 2 - never, not even on $(cat ${calendar}/today)"; echo 1..2\n`;
  const pkg = await packToy({
    tasks: [toyTask({ toolchain: [calendar] })],
    files: { 'hidden/test/run.sh': script },
  });
  expect(await rewardsOf(pkg, FIX, WRONG)).toEqual([1, 0]);
  writeFiles(calendar, { today: 'Tue, 29 Feb 2000' });
  expect(await rewardsOf(pkg, FIX, WRONG)).toEqual([1, 0]);
});

test("a build runs after the patch, and its failure is the candidate's", async () => {
  const build = [{ run: ['sh', '-c', 'sh -n answer.sh && cp answer.sh built.sh'] }];
  const files = { 'hidden/test/run.sh': wants(2).replace('answer.sh', 'built.sh') };
  const kernel = await kernelFor(await packToy({ tasks: [toyTask({ build })], files }));
  expect((await scoreIn(kernel, FIX)).receipt.reward).toBe(1);
  const { receipt, attachments } = await scoreIn(kernel, answer('answer=2; ('));
  expect(receipt).toMatchObject({ reward: 0, evidence: { tests: { code: 'build_failed' } } });
  expect(attachments['tests.log']).toMatch(/syntax error/i);
});

test('targets_first is refused for a command that cannot select tests', async () => {
  await expect(packToy({ tasks: [toyTask({ targets_first: true })] })).rejects.toMatchObject({
    detail: { kind: 'targets_not_alone' },
  });
});

test("pack takes add's proof, also after the objective is edited, but not one with fewer runs", async () => {
  const { folder } = await add(fixedRepository({ unique: scratch() }), { proofs: 3 });
  const file = `${folder}/trvs.yaml`;
  fs.writeFileSync(
    file,
    `mode: interactive\n${fs.readFileSync(file, 'utf8').replace('Make the', 'Get the')}`,
  );
  const reused = async (proofs) => (await packed(folder, { proofs })).proofs_reused;
  expect([await reused(3), await reused(2), await reused(4), await reused(4)]).toEqual([1, 1, 0, 1]);
});

describe('a refusal', () => {
  const mined = (repo, options) => mine(scratch(), { repo, command: COMMAND, proofs: 2, ...options });

  test('keeps its test output, also when it is remembered or skipped by pack', async () => {
    const repo = fixedRepository({}, { 'test/run.sh': 'echo "the cause at $(date +%N)"; exit 1\n' });
    const logs = [];
    for (const _ of [1, 2]) logs.push(fs.readFileSync((await mined(repo)).refused[0].log, 'utf8'));
    expect(logs).toEqual([expect.stringContaining('the cause'), logs[0]]);

    const tasks = [toyTask(), toyTask({ name: 'bad', solution: 'wrong.patch' })];
    const { skipped } = await packed(writeSource({ tasks, files: { 'wrong.patch': WRONG } }), {
      skipBroken: true,
    });
    expect(fs.readFileSync(skipped[0].log, 'utf8')).toContain('not ok 1 - is secretly two');
  });

  test('at a limit is never remembered', async () => {
    const repo = fixedRepository({}, { 'test/run.sh': 'date +%N; sleep 5\n' });
    const [first, second] = [
      (await mined(repo, { timeout: 1 })).refused[0],
      (await mined(repo, { timeout: 1 })).refused[0],
    ];
    expect(first.kind).toBe('over_limit');
    expect(fs.readFileSync(second.log, 'utf8')).not.toBe(fs.readFileSync(first.log, 'utf8'));
  });

  test('of one fix leaves another with the same base whole', async () => {
    const repo = repository(version(1));
    const folder = scratch();
    const slow = commit(repo, { ...version(2), 'test/run.sh': `sleep 0.3\n${wants(2)}` });
    const results = await Promise.allSettled([
      add(repo, { folder, commit: slow, name: 'broken', command: ['sh', '-c', 'exit 1'] }),
      add(repo, { folder, commit: slow, name: 'slow' }),
    ]);
    expect(results.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  });
});

test('a source file that is hidden because the command names it is said to be', async () => {
  const repo = fixedRepository({ 'helper.sh': 'a=1\n' }, { 'helper.sh': 'a=2\n' });
  const { warnings } = await add(repo, { command: [...COMMAND, 'helper.sh'] });
  expect(warnings).toContainEqual(expect.stringMatching(/since the command names them.*helper\.sh/));
});

test.each([
  ['on 01/02/27 at 9:05', 'on 12/31/28 at 23:59', true],
  ['test_20270102', 'test_20280229', true],
  ['Saturday, January 2nd', 'Monday, March 30th', true],
  ['2027-01-02T10:00:00.5Z', '2028-11-12T00:10:59.25Z', true],
  ['case 1 of 2027', 'case 2 of 2027', false],
  ['version 1.2.3', 'version 1.2.4', false],
  ['Marker', 'Mayer', false],
])('%s is known again as %s: %s', (known, reported, isSame) => {
  const { results } = withKnownNames({ results: new Map([[reported, 'pass']]), problem: null }, [known]);
  expect([...results.keys()]).toEqual([isSame ? known : reported]);
});

test('a source file whose syntax the command checks stays in the solution', async () => {
  const test = (size) =>
    `require('node:test')('size', () => require('node:assert').equal(require('../index.js').size, ${size}));`;
  const files = (size) => ({ 'index.js': `exports.size = ${size};`, 'test/size.test.js': test(size) });
  const repo = repository(files(1));
  commit(repo, files(2));
  const { solution } = await add(repo, { command: ['sh', '-c', 'node --check index.js && node --test'] });
  expect(solution).toEqual(['index.js']);
});

test('of two commits that make the same task, mine keeps one', async () => {
  const repo = fixedRepository();
  git(repo, 'checkout', '--quiet', '-b', 'other', 'HEAD~');
  commit(repo, { ...version(2), 'answer.sh': 'answer=2 # mended\n' });
  git(repo, 'merge', '--quiet', '--strategy=ours', 'main', '--message=Merge');
  const { added, refused } = await mine(scratch(), { repo, command: COMMAND, proofs: 2 });
  expect(added).toHaveLength(1);
  expect(refused).toContainEqual(expect.objectContaining({ kind: 'duplicate' }));
});

test('no package is written inside another, even through a link', async () => {
  const [pkg, link] = [await packToy(), `${scratch()}/link`];
  fs.symlinkSync(pkg, link);
  await expect(pack(writeSource(), `${link}/inner`)).rejects.toMatchObject({ code: 'OUTPUT_INSIDE_PACKAGE' });
});

test('the estimate of what is left to try respects the limit', () => {
  expect(expectedTries(9, 1, 3, 5000)).toBe(19);
  expect(expectedTries(9, 1, 3, 12)).toBe(12);
  expect(expectedTries(9, 1, Number.POSITIVE_INFINITY, 5000)).toBe(5000);
});
