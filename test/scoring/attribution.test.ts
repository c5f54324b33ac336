import { randomUUID } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { LocalPool } from '../../src/execution/executor.js';
import { RunClock } from '../../src/execution/trouble.js';
import { Attempt } from '../../src/scoring/attribution/attempt.js';
import { Attribution } from '../../src/scoring/attribution/attribution.js';
import { failed, passed } from '../../src/scoring/verdict.js';

const SOLUTION = [{ path: 'solution', content: null }];

/** A host on which runs end as scripted, the last ending for ever: a code, and then any troubles. */
function scripted(candidate, solution = ['pass']) {
  const [attribution, key, runs] = [new Attribution(), [randomUUID()], []];
  const toolchain = { changedAt: 0, mark: 'first' };
  const check = {
    key,
    toolchain: { facts: {}, mounts: [], searchPath: [] },
    solution: () => SOLUTION,
    isLikeUnfixed: ({ code }) => code === 'like',
    executor: {
      async run({ changes, alone }) {
        const script = changes === SOLUTION ? solution : candidate;
        const [code, ...troubles] = (script.length > 1 ? script.shift() : script[0]).split(' ');
        runs.push((changes === SOLUTION ? 'control' : 'run') + (alone ? ' alone' : ''));
        await new Promise((resolve) => setTimeout(resolve, 3));
        if (code === 'throw') throw new Error('no descriptor');
        const startedAt = Date.now();
        // A control that takes an hour is never run for want of anything better to do.
        const endedAt = startedAt + (changes === SOLUTION ? 3_600_000 : 1);
        await new Promise((resolve) => setTimeout(resolve, 3));
        const circumstances = {
          startedAt,
          endedAt,
          troubles: async () => troubles,
          toolchainState: async () => toolchain,
        };
        return { code, circumstances };
      },
    },
    async verify({ executor }, changes) {
      const { code } = await executor.run({ changes });
      return { verdict: (code === 'pass' ? passed : failed)(code, '') };
    },
  };
  const examine = async () => (await attribution.examine(check, [])).verdict.state;
  return { examine, runs, toolchain, solution, check };
}

test.each([
  ['a pass', ['pass killed'], ['pass'], 'pass', 'run'],
  ['a plain failure', ['like'], ['pass'], 'fail', 'run,control'],
  ['one kill', ['x killed', 'pass'], ['pass'], 'pass', 'run,run'],
  ['a busy neighbour', ['like starved', 'pass'], ['pass'], 'pass', 'run,run alone'],
  ['a kill of its own making', ['x killed'], ['pass'], 'fail', 'run,run,control,run,control'],
  ['load that the solution bears', ['x starved'], ['pass starved'], 'fail', 'run,run alone,control'],
  [
    'load that it does not',
    ['x starved'],
    ['x starved'],
    'error',
    'run,run alone,control,control alone,control alone',
  ],
  ['pauses that last', ['x paused'], ['pass'], 'error', 'run,run,run'],
  ['errors that last', ['throw'], ['pass'], 'error', 'run,run alone,run alone'],
  ['a solution that fails', ['x'], ['x'], 'error', 'run,control,control alone'],
  ['a fault that ends', ['x', 'pass'], ['x', 'pass'], 'pass', 'run,control,control alone,run'],
])('%s', async (_, candidate, solution, state, runs) => {
  const host = scripted(candidate, solution);
  expect([await host.examine(), host.runs.join()]).toEqual([state, runs]);
});

test("a candidate's later stages do not wait behind the first stages of all the others", async () => {
  const started = [];
  const workspace = { disturbed: () => [], release() {} };
  const open = ({ taskId }) => {
    started.push(taskId);
    return new Promise((resolve) => setTimeout(resolve, 1, workspace));
  };
  const executor = new LocalPool({ open }, 1);
  const inTwoStages = (name) => async (rig) => {
    for (const stage of [1, 2]) await rig.executor.run({ taskId: name + stage, commands: [], limits: {} });
  };
  await Promise.all([...'abcd'].map((name) => Attempt.make({ executor, verify: inTwoStages(name) }, [])));
  expect(started.indexOf('a2')).toBeLessThan(started.indexOf('c1'));
  expect(started).toHaveLength(8);
});

describe('a control', () => {
  const controlsIn = ({ runs }) => runs.filter((run) => run === 'control').length;

  test('serves every familiar failure, and is fresh for a new one, a timeout or a changed toolchain', async () => {
    const host = scripted(['like', 'like', 'new', 'new', 'timed_out', 'timed_out', 'like']);
    const counts = [];
    for (let index = 0; index < 8; index++) {
      if (index === 7) host.toolchain.mark = 'second';
      expect(await host.examine()).toBe('fail');
      counts.push(controlsIn(host));
    }
    expect(counts).toEqual([1, 1, 2, 2, 3, 4, 4, 5]);
  });

  test('is shared by failures that come together', async () => {
    const host = scripted(Array.from({ length: 20 }, (_, index) => `kind${index}`));
    await Promise.all(Array.from({ length: 20 }, host.examine));
    expect(controlsIn(host)).toBeLessThanOrEqual(2);
  });

  test('is not needed for a new failure after which another candidate passes', async () => {
    const host = scripted(['like', 'new', 'pass']);
    await host.examine();
    const { run } = host.check.executor;
    const first = run({ changes: [] });
    const later = first
      .then(() => new Promise((resolve) => setTimeout(resolve, 20)))
      .then(() => run({ changes: [] }));
    const results = [first, later];
    host.check.executor.run = (job) => results.shift() ?? run(job);
    expect(await Promise.all([host.examine(), host.examine()])).toEqual(['fail', 'pass']);
    expect(controlsIn(host)).toBe(1);
  });

  test('that fails makes the task answer null, even to a pass, until one passes', async () => {
    const host = scripted(['x', 'pass'], ['x']);
    expect([await host.examine(), await host.examine()]).toEqual(['error', 'error']);
    host.solution[0] = 'pass';
    expect(await host.examine()).toBe('pass');
  });
});

test("a run's clock notices when its thread is held up", () => {
  const troubles = [];
  const clock = new RunClock(
    60_000,
    () => {},
    (trouble) => troubles.push(trouble),
  );
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  clock.stop();
  expect(troubles).toEqual(['paused']);
});
