import fs from 'node:fs';
import fc from 'fast-check';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { host } from '../../../src/ecosystems/registry.js';
import { DEFAULT_LIMITS, openSandbox } from '../../../src/execution/sandbox.js';
import { CacheFolders } from '../../../src/tree/cache/folders.js';
import { cacheUse } from '../../../src/tree/cache/usage.js';
import { ancestorsOf } from '../../../src/tree/files.js';
import { Snapshot } from '../../../src/tree/snapshot.js';
import { scratch } from '../../support/files.js';
import { cachedFolderOf, manyFiles, treeOf } from '../../support/trees.js';

const BULK = manyFiles(200);
const LIST =
  'find . -path ./lib -prune -o -path ./.git -prune -o -type d -print -o -type f -exec grep -H . {} + | sort';

beforeEach(() => {
  vi.stubEnv('XDG_CACHE_HOME', scratch());
  return () => vi.unstubAllEnvs();
});

async function newSandbox() {
  const sandbox = await openSandbox();
  onTestFinished(() => sandbox.close());
  return sandbox;
}

async function outputIn(sandbox, spec, script) {
  const toolchain = host.toolchain(['git'], []);
  const workspace = await sandbox.open({ changes: [], toolchain, limits: DEFAULT_LIMITS, ...spec });
  const { stdout, stderr } = await workspace.run({ run: ['sh', '-c', script], timeout: 60 });
  const changes = await workspace.changes(() => false);
  workspace.release();
  return { said: `${stdout}${stderr}`, changes };
}

function listingOf(tree) {
  const paths = [...tree.paths()].filter((path) => !path.startsWith('lib/'));
  const lines = [
    ...paths.map((path) => `./${path}:${tree.read(path).bytes}`),
    ...new Set(paths.flatMap(ancestorsOf).map((folder) => `./${folder}`)),
  ];
  return `${['.', ...lines].sort().join('\n')}\n`;
}

test('a workspace shows its own tree and nothing of those that it is stacked on', async () => {
  const sandbox = await newSandbox();
  const path = fc
    .array(fc.constantFrom('a', 'b'), { minLength: 1, maxLength: 3 })
    .map((names) => names.join('/'));
  // Laying the files over each other leaves no file under another.
  const tree = fc
    .array(fc.tuple(path, fc.constantFrom('x', 'y')), { maxLength: 5 })
    .map((files) => Snapshot.overlay([...files.map(([name, text]) => treeOf({ [name]: text })), treeOf({})]));
  const property = fc.asyncProperty(tree, tree, async (own, hidden) => {
    const subject = Snapshot.overlay([own, treeOf(BULK)]);
    const { said } = await outputIn(sandbox, { trees: [subject], hidden }, LIST);
    expect(said).toBe(listingOf(Snapshot.overlay([hidden, subject])));
    expect(await outputIn(sandbox, { trees: [subject] }, LIST)).toEqual({
      said: listingOf(subject),
      changes: [],
    });
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
  const whole = new CacheFolders().entries().filter(({ bytes }) => bytes > 500_000);
  expect(whole).toHaveLength(1);
});

test("an agent finds no byte of a later tree, in its files or in git's, whatever it removes", async () => {
  const sandbox = await newSandbox();
  const later = treeOf({ ...BULK, 'src/a': 'the-fix', 'src/new': 'the-fix', 'news/1': 'the-fix' });
  const earlier = treeOf({ ...BULK, 'src/a': 'the-bug' });
  const specOf = (tree) => ({ trees: [tree], git: { committed: tree, dependencies: [], litter: [] } });
  const search = 'grep -rl the-fix . ; git cat-file --batch-all-objects --batch | grep -ac the-fix';
  expect((await outputIn(sandbox, specOf(later), search)).said).toMatch(/news.*\n1\n$/s);
  const afterLater = Date.now() - 20;
  const script = `git status --short; git fsck 2>&1; ${search}; rm -r src; mkdir src news; ${search}`;
  expect((await outputIn(sandbox, specOf(earlier), script)).said).toBe('0\n0\n');
  // A file that came from another folder than its neighbours would stand out by its date.
  const dates = 'stat -c %.9Z src/a lib/* | sort | head -1';
  const [earliest] = (await outputIn(sandbox, specOf(earlier), dates)).said.match(/\d+\.\d+/);
  expect(Number(earliest) * 1000).toBeGreaterThan(afterLater);
});

test('a tree whose base was evicted is unpacked again', async () => {
  const [base, next] = ['1', '2'].map((a) => treeOf({ ...BULK, a }));
  for (const tree of [base, next]) await outputIn(await newSandbox(), { trees: [tree] }, 'true');
  const both = cacheUse().bytes;
  fs.rmSync(cachedFolderOf(base), { recursive: true });
  expect(cacheUse().bytes).toBeLessThan(both / 5);
  const { said } = await outputIn(await newSandbox(), { trees: [next] }, 'cat a; find lib -type f | wc -l');
  expect(said).toBe('2200\n');
});

test('of two processes that make an empty entry, the slower does not replace what the other uses', async () => {
  const name = `tree-${'0'.repeat(64)}`;
  let inUse;
  const isOurs = await new CacheFolders().make(name, async () => {
    await new CacheFolders().make(name, () => {});
    inUse = new CacheFolders().find(name);
  });
  expect([isOurs, inUse.isStillThere()]).toEqual([false, true]);
});
