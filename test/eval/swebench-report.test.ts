import fs from 'node:fs';
import { expect, test } from 'vitest';
import { SwebenchReport } from '../../src/eval/swebench-report.js';
import { scratch } from '../support/files.js';

test('each model has a report of its own last predictions, in whatever order they are scored', async () => {
  const report = new SwebenchReport(['t']);
  const predictions = [
    ['a/b', 'wrong'],
    ['a__b', 'wrong'],
    ['a/b', 'resolved'],
  ];
  for (const [sample, [model]] of predictions.entries()) report.expect('t', sample, model);
  for (const [sample, [, cause]] of [...predictions.entries()].reverse())
    report.add({ task: 't', sample, cause });
  const files = await report.write(scratch());
  expect(files.map((file) => JSON.parse(fs.readFileSync(file, 'utf8')).resolved_ids)).toEqual([['t'], []]);
});
