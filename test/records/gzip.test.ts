import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readRecords } from '../../src/records/records.js';
import { jsonLines, prediction, saved } from '../eval/support.js';
import { recordsOf } from './support.js';

const TEXT = jsonLines(Array.from({ length: 2000 }, (_, index) => prediction(`t${index}`, 'twö 😀')));
const PACKED = gzipSync(TEXT);

const firstRecordOf = (content) => readRecords(saved(content)).next();

test('joined gzip files read as the plain one, wherever they were cut', async () => {
  const [bytes, plain] = [Buffer.from(TEXT), await recordsOf(saved(TEXT))];
  expect(plain).toHaveLength(2000);
  const property = fc.asyncProperty(fc.nat(bytes.length), async (at) => {
    const joined = Buffer.concat([gzipSync(bytes.subarray(0, at)), gzipSync(bytes.subarray(at))]);
    expect(await recordsOf(saved(joined))).toEqual(plain);
  });
  await fc.assert(property, { seed: 7, numRuns: 15 });
});

test('a file that is cut short or changed gives no record at all', async () => {
  const property = fc.asyncProperty(fc.integer({ min: 10, max: PACKED.length - 1 }), async (at) => {
    const changed = Buffer.from(PACKED);
    changed[at] ^= 0xff;
    for (const content of [PACKED.subarray(0, at), changed])
      await expect(firstRecordOf(content)).rejects.toMatchObject({ code: 'FILE_DAMAGED' });
  });
  await fc.assert(property, { seed: 7, numRuns: 50 });
});

test('a bomb is refused before its first record', async () => {
  const blank = gzipSync('\n'.repeat(2 ** 24));
  const bomb = Buffer.concat([PACKED, ...Array(64).fill(blank)]);
  await expect(firstRecordOf(bomb)).rejects.toMatchObject({ code: 'FILE_TOO_LARGE' });
});

test('gzipped UTF-16 and a zip file are refused as no text', async () => {
  for (const content of [gzipSync(Buffer.from(TEXT, 'utf16le')), Buffer.from('PK\x03\x04\x14\0\0\0\x08\0')])
    await expect(firstRecordOf(content)).rejects.toMatchObject({ code: 'FILE_NOT_TEXT' });
});
