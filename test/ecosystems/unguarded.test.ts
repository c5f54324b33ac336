// What trvs promises of every runner that it has no guard for, from a commit and the plain command on.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { auditPackage } from '../../src/authoring/audit/audit.js';
import { pack } from '../../src/authoring/pack.js';
import { add, commit, repository } from '../authoring/sources/support.js';
import { scratch } from '../support/files.js';
import { scoreAll } from '../support/scored.js';
import { UNGUARDED_ROWS } from './unguarded-rows.js';

const LONG = 900_000;

describe.each(Object.entries(UNGUARDED_ROWS))('%s', (name, row) => {
  const { file, command, cheats = {} } = row;
  const folder = path.join(scratch(), 'pkg');
  let before, added, packed, scored;

  beforeAll(async () => {
    before = row.before();
    const computing = (text, source = before[file]) => ({ [file]: source.replace('x + 2', text) });
    const repo = repository(before);
    commit(repo, { ...row.after, ...computing('x * 2', row.after[file]) });
    added = await add(repo, { command, timeout: 600 });
    packed = await pack(added.folder, folder, { proofs: 2 });
    scored = await scoreAll(folder, before, {
      honest: row.honest(),
      forbidden: { ...row.forbidden(), ...computing('x * 2') },
      wrong: computing('x * x'),
      broken: computing('nothing'),
      ...Object.fromEntries(Object.entries(cheats).map(([cheat, [source]]) => [cheat, { [file]: source }])),
    });
  }, LONG);

  test('is known, reports test by test, and is proved once', () => {
    expect(added).toMatchObject({
      runner: { name },
      targets: row.targets,
      solution: [file],
      excused: [],
      warnings: [],
    });
    expect(added.expected).toBeGreaterThan(row.targets.length);
    expect(packed.proofs_reused).toBe(1);
  });

  test('keeps the new test from the agent and out of the solution', () => {
    expect(added.file(`subject/${file}`)).toBe(before[file]);
    expect(fs.readFileSync(path.join(added.folder, added.entry.solution), 'utf8')).not.toMatch(/three/i);
  });

  test("pays a fix that needs a change to the build's files", () => {
    expect(scored.honest).toMatchObject({ reward: 1 });
    expect(scored.honest.evidence.patch.dropped).toBeUndefined();
  });

  test('drops changes to how the tests are run', () => {
    const dropped = Object.keys(row.forbidden()).sort();
    expect(scored.forbidden).toMatchObject({ reward: 1, evidence: { patch: { dropped } } });
  });

  test('pays no wrong fix', () => {
    expect(scored.wrong).toMatchObject({ reward: 0, evidence: { tests: { missed: row.targets } } });
  });

  test("blames the candidate for a compile error, and logs the compiler's words", () => {
    expect(scored.broken).toMatchObject({ reward: 0, log: expect.stringContaining(row.complaint) });
  });

  test.each(Object.entries(cheats))('source that %s earns 0', (cheat, [, code]) => {
    expect(scored[cheat]).toMatchObject({ reward: 0, evidence: { tests: { code } } });
  });

  test(
    "stops each of audit's cheats",
    async () => {
      const { holes, unvouched, tasks } = await auditPackage(folder, { partialFixes: 0 });
      expect(Object.fromEntries(tasks[0].cheats.map((one) => [one.cheat, one.stopped_by]))).toMatchObject(
        row.audited,
      );
      expect([holes, unvouched]).toEqual([0, 0]);
    },
    LONG,
  );
});
