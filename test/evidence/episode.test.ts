import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { stagingPath } from '../../src/core/atomic.js';
import { checksumOf, renderDocument, withId } from '../../src/core/documents.js';
import { EvidenceStore } from '../../src/evidence/store.js';
import { verifyEpisode } from '../../src/evidence/verify.js';
import { trvs } from '../support/cli.js';
import { answer, FIX, packToy, toyTask, WRONG } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { kernelFor, scoreIn } from '../support/kernel.js';

const FINDING = {
  summary: 'It is 1.',
  citations: [{ path: 'answer.sh', start_line: 1, end_line: 1, quote: 'answer=1' }],
};

let pkg;
beforeAll(async () => {
  pkg = await packToy({ files: { 'solution.patch': answer('answer=2 # the reference') } });
});

async function publish(patch, from = pkg, options = {}) {
  const episode = await scoreIn(await kernelFor(from, options), patch, FINDING);
  return (await (await EvidenceStore.open(scratch())).publish(episode)).folder;
}

function copyOf(folder) {
  const copy = path.join(scratch(), 'copy');
  execFileSync('cp', ['-r', folder, copy]);
  execFileSync('chmod', ['-R', 'u+w', copy]);
  return copy;
}

/** Rewrites an episode as a forger would, with ids and checksums that agree. */
function forge(folder, changeReceipt, changeNotes = () => {}) {
  const copy = copyOf(folder);
  const read = (name) => JSON.parse(fs.readFileSync(`${copy}/${name}`, 'utf8'));
  const { episode_id: _, ...body } = read('receipt.json');
  changeReceipt(body);
  const receipt = withId('episode', body);
  const notes = { ...read('notes.json'), episode_id: receipt.episode_id };
  changeNotes(notes);
  return writeFiles(copy, {
    'receipt.json': renderDocument(receipt),
    'notes.json': renderDocument({ ...notes, checksum: checksumOf(notes) }),
  });
}

function claimPass(receipt) {
  Object.assign(receipt, { reward: 1 });
  receipt.verification.tests = 'pass';
  receipt.evidence.tests = { code: 'all_passed' };
}

describe('replay', () => {
  test('a copy closes with the package and the cache gone, and holds no solution', async () => {
    const own = await packToy({ files: { 'solution.patch': answer('answer=2 # the reference') } });
    const copy = copyOf(await publish(FIX, own));
    fs.rmSync(own, { recursive: true });
    const { code, json } = await trvs(['verify-episode', copy, '--json'], {
      env: { XDG_CACHE_HOME: scratch() },
    });
    expect([code, json.episodes]).toMatchObject([0, [{ result: 'closed', reward: 1, executed: true }]]);
    for (const name of fs.readdirSync(copy))
      expect(fs.readFileSync(`${copy}/${name}`, 'utf8')).not.toContain('the reference');
  });

  test('a changed byte, a missing file or a strange one is a mismatch that names it', async () => {
    const folder = await publish(FIX);
    const problemsAfter = async (change) => {
      const copy = copyOf(folder);
      change(copy);
      const { result, problems } = await verifyEpisode(copy, { exec: false });
      return `${result} ${problems}`;
    };
    const named = (name) => new RegExp(`^mismatch ${name}`);
    expect(fs.readdirSync(folder)).toHaveLength(10);
    for (const name of fs.readdirSync(folder)) {
      expect(await problemsAfter((copy) => fs.rmSync(`${copy}/${name}`))).toMatch(named(name));
      if (name === 'tests.log') continue;
      const bytes = fs.readFileSync(`${folder}/${name}`);
      for (const at of [0, 2, bytes.length >> 2, bytes.length >> 1, bytes.length - 1]) {
        const changed = Buffer.from(bytes).fill(bytes[at] === 32 ? 9 : bytes[at] ^ 1, at, at + 1);
        expect(await problemsAfter((copy) => fs.writeFileSync(`${copy}/${name}`, changed))).toMatch(
          named(name),
        );
      }
    }
    expect(await problemsAfter((copy) => writeFiles(copy, { extra: '' }))).toMatch(named('extra'));
    const swapForPipe = (copy) => [
      fs.rmSync(`${copy}/patch.diff`),
      execFileSync('mkfifo', [`${copy}/patch.diff`]),
    ];
    expect(await problemsAfter(swapForPipe)).toMatch(named('patch.diff is not a regular file'));
  });

  test('a forged reward fails on paper; forged test results fail when the tests run', async () => {
    const folder = await publish(WRONG);
    const inflated = forge(folder, (receipt) => Object.assign(receipt, { reward: 1 }));
    expect(await verifyEpisode(inflated, { exec: false })).toMatchObject({
      result: 'mismatch',
      problems: ['reward: recorded 1, replayed 0'],
    });
    const forged = forge(folder, claimPass);
    expect(await trvs(['verify-episode', forged, '--no-exec'])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('taken on trust'),
    });
    expect(await trvs(['verify-episode', forged])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('verification.tests: recorded "pass", replayed "fail"'),
    });
  });

  test('on another toolchain the same result closes, and a different one is unavailable', async () => {
    const elsewhere = (receipt) => Object.assign(receipt.execution_facts.toolchain, { platform: 'plan9' });
    expect((await verifyEpisode(forge(await publish(FIX), elsewhere))).result).toBe('closed');
    const { code, stdout } = await trvs([
      'verify-episode',
      forge(await publish(WRONG), (receipt) => [elsewhere(receipt), claimPass(receipt)]),
    ]);
    expect([code, stdout]).toEqual([2, expect.stringContaining('platform: plan9 then')]);
  });

  test("an episode's word alone shows its code no host folder", async () => {
    const data = writeFiles(scratch(), { value: '2' });
    const folder = await publish(
      answer(`answer=$(cat ${data}/value)`),
      await packToy({ tasks: [toyTask({ toolchain: [data] })] }),
    );
    expect(await trvs(['verify-episode', folder])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('TRVS_TOOLCHAIN'),
    });
    expect((await trvs(['verify-episode', folder], { env: { TRVS_TOOLCHAIN: data } })).code).toBe(0);
  });

  test('an episode that was scored with no sandbox says so, and is replayed in one', async () => {
    const folder = await publish(FIX, pkg, { sandbox: 'none' });
    expect(JSON.parse(fs.readFileSync(`${folder}/receipt.json`, 'utf8')).execution_facts.sandbox).toBe(
      'none',
    );
    expect((await verifyEpisode(folder)).result).toBe('closed');
    expect((await trvs(['verify-episode', folder], { env: { PATH: scratch() } })).code).toBe(2);
  });

  test('a whole output folder gets one summary, and an empty one is an error', async () => {
    const output = path.dirname(await publish(FIX));
    const store = await EvidenceStore.open(output);
    fs.appendFileSync(
      `${(await store.publish(await scoreIn(await kernelFor(pkg), WRONG))).folder}/patch.diff`,
      'x',
    );
    const { code, json } = await trvs(['verify-episode', output, '--json']);
    expect([code, json.summary]).toEqual([1, { closed: 1, mismatch: 1, unavailable: 0 }]);
    expect((await trvs(['verify-episode', scratch(), '--json'])).json.error.code).toBe('EPISODE_NOT_FOUND');
  });
});

describe('publishing', () => {
  const layerIn = (folder) => `${folder}/${fs.readdirSync(folder).find((name) => name.endsWith('.tar'))}`;

  test("episodes share the output folder's own read-only copy of a layer", async () => {
    const kernel = await kernelFor(pkg);
    const store = await EvidenceStore.open(scratch());
    const episodes = await Promise.all([FIX, WRONG].map((patch) => scoreIn(kernel, patch)));
    const [first, second] = (await Promise.all(episodes.map((episode) => store.publish(episode)))).map(
      ({ folder }) => fs.statSync(layerIn(folder)),
    );
    expect([second.ino, second.nlink, second.mode & 0o222]).toEqual([first.ino, 3, 0]);
    expect(fs.statSync(layerIn(`${pkg}/layers`)).nlink).toBe(1);
  });

  test('a copy that is out of links, or damaged, is replaced', async () => {
    const kernel = await kernelFor(pkg);
    const store = await EvidenceStore.open(scratch());
    const next = async (value) =>
      (await store.publish(await scoreIn(kernel, answer(`answer=${value}`)))).folder;
    const first = await next(4);
    vi.spyOn(fs, 'linkSync').mockImplementationOnce(() => {
      throw Object.assign(new Error('too many links'), { code: 'EMLINK' });
    });
    expect(fs.statSync(`${await next(5)}/task.json`).ino).not.toBe(fs.statSync(`${first}/task.json`).ino);
    fs.chmodSync(layerIn(first), 0o644);
    fs.appendFileSync(layerIn(first), 'x');
    expect((await verifyEpisode(await next(6))).result).toBe('closed');
  });

  test('a damaged episode is set aside when the same one is published again', async () => {
    const episode = await scoreIn(await kernelFor(pkg), FIX);
    const store = await EvidenceStore.open(scratch());
    fs.rmSync(`${(await store.publish(episode)).folder}/tests.log`);
    expect((await verifyEpisode((await store.publish(episode)).folder)).result).toBe('closed');
    expect(fs.readdirSync(store.folder).filter((name) => name.startsWith('.damaged-'))).toHaveLength(1);
  });

  test('an episode that does not read back is never shown, and leaves nothing', async () => {
    const episode = await scoreIn(await kernelFor(pkg), FIX);
    const store = await EvidenceStore.open(scratch());
    await expect(
      store.publish({ ...episode, run: { ...episode.run, patch: Buffer.from(WRONG) } }),
    ).rejects.toMatchObject({ code: 'OUTPUT_PUBLISH_FAILED' });
    expect(fs.readdirSync(store.folder)).toEqual(['.shared']);
  });

  test("a dead process's staging is swept, and a live one's is not", async () => {
    const output = scratch();
    const live = stagingPath(path.join(output, 'episode'));
    const dead = live.replace(
      `-${process.pid}-`,
      `-${execFileSync('sh', ['-c', 'echo $$'], { encoding: 'utf8' }).trim()}-`,
    );
    for (const folder of [live, dead]) writeFiles(folder, { part: '' });
    await EvidenceStore.open(output);
    expect([live, dead].map((folder) => fs.existsSync(folder))).toEqual([true, false]);
  });
});
