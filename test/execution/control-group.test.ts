import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ControlGroup, delegation } from '../../src/execution/bubblewrap/control-group.js';

const MODULE = path.resolve('src/execution/bubblewrap/control-group.ts');
const CAPS = { memory: 2 ** 28, processes: 64 };
const OWN_PROCESS_IDS = ['unshare', '--pid', '--fork'];

/** Another trvs makes a group, and ends without removing it. */
function groupLeftBy(...wrapper) {
  const code = `import(${JSON.stringify(MODULE)}).then(({ ControlGroup }) => console.log(new ControlGroup(${JSON.stringify(CAPS)}).doors[0]))`;
  const [program, ...words] = [...wrapper, process.execPath, '--import', 'tsx', '-e', code];
  const folder = path.dirname(spawnSync(program, words, { encoding: 'utf8' }).stdout.trim());
  expect(folder).toMatch(/^\/sys\/fs\/cgroup\/.*trvs-/);
  return folder;
}

describe.runIf(delegation().parents.memory)('a control group', () => {
  test('of a trvs that has ended is removed by the next', () => {
    const left = groupLeftBy();
    groupLeftBy();
    expect(fs.existsSync(left)).toBe(false);
  });

  const canUnshare = spawnSync(OWN_PROCESS_IDS[0], [...OWN_PROCESS_IDS.slice(1), 'true']).status === 0;

  test.runIf(canUnshare)('is left alone by a trvs that cannot see its owner', () => {
    const group = new ControlGroup(CAPS);
    onTestFinished(() => group.remove());
    const name = path.basename(groupLeftBy(...OWN_PROCESS_IDS));
    for (const parent of new Set(Object.values(delegation().parents))) fs.rmdirSync(`${parent}/${name}`);
    expect(group.doors.filter((door) => !fs.existsSync(door))).toEqual([]);
  });
});
