import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { beforeAll, expect, test } from 'vitest';
import { parquetFile } from '../records/support.js';
import { trvs } from '../support/cli.js';
import { FIX, packToy, WRONG } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { everythingIn, jsonLines, prediction, saved } from './support.js';

const PACKED = gzipSync(jsonLines([prediction('toy', FIX), prediction('toy', WRONG)]));

let pkg;
beforeAll(async () => {
  pkg = await packToy();
});

const score = (file, output, options = {}) =>
  trvs(['score', pkg, file, '--output', output, '--swebench-report', '--json'], options);
const rewardsOf = ({ json }) => json.episodes.map(({ reward }) => reward);

test('gzipped predictions are scored, from a file and from standard input', async () => {
  for (const result of [
    await score(saved(PACKED), scratch()),
    await score('-', scratch(), { input: PACKED }),
  ])
    expect([result.code, rewardsOf(result)]).toEqual([0, [1, 0]]);
});

test('Parquet predictions are scored, and a bad row is named by its number', async () => {
  const result = await score(parquetFile('zstd'), scratch());
  expect([result.code, rewardsOf(result)]).toEqual([1, [1, 0, 0, 1]]);
  expect(result.json.problems).toMatchObject([{ line: 4, code: 'PREDICTIONS_MALFORMED' }]);
});

test.each([
  ['a table', 'instance_id,model_patch\ntoy,\n', 'PREDICTIONS_EMPTY', 'line 1: it is not JSON'],
  ["another package's predictions", jsonLines([prediction('other', FIX)]), 'PREDICTIONS_EMPTY', '"other"'],
  ['half a gzip file', PACKED.subarray(0, -9), 'FILE_DAMAGED', 'gzip'],
  ['half a Parquet file', fs.readFileSync(parquetFile('zstd')).subarray(0, 999), 'FILE_DAMAGED', 'Parquet'],
])('%s replaces no earlier result', async (_, content, code, cause) => {
  const output = scratch();
  expect(rewardsOf(await score(saved(PACKED), output))).toEqual([1, 0]);
  const before = everythingIn(output);

  const result = await score(saved(content), output);

  expect(everythingIn(output)).toBe(before);
  expect(result.code).toBe(2);
  expect(result.json.error).toMatchObject({ code, message: expect.stringContaining(cause) });
});
