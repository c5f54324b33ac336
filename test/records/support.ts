import { readRecords } from '../../src/records/records.js';

/** Small files that pyarrow 25 wrote. */
export const parquetFile = (name) => `test/records/files/${name}.parquet`;

export async function recordsOf(file, isTask = undefined) {
  const records = [];
  for await (const record of readRecords(file, isTask)) records.push(record);
  return records;
}
