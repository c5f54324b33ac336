// JSON Lines, a JSON array, or a JSON object whose values are records.
import { StringDecoder } from 'node:string_decoder';
import { messageOf, TrvsError } from '../core/errors.js';
import type { ChunkReader } from './chunks.js';
import { type FileRecord, RECORD_TOO_LARGE } from './record.js';
import { type Piece, RecordSplitter } from './split.js';

/** UTF-16 and most archives have a zero byte this early, and JSON has none. */
const SNIFFED_BYTES = 8;
const FIRST_MEMBER = /^\{\s*"([^"\n]*)"\s*:\s*(\{)?/;

async function* piecesOf(file: string, read: ChunkReader, splitter: RecordSplitter): AsyncGenerator<Piece> {
  const decoder = new StringDecoder();
  let isFirst = true;
  for await (const chunk of read(file)) {
    if (isFirst && chunk.subarray(0, SNIFFED_BYTES).includes(0)) {
      const message = `${file} is not UTF-8 text. Save it as JSON in UTF-8, plain or gzipped, or as Parquet.`;
      throw new TrvsError('FILE_NOT_TEXT', message, { file });
    }
    isFirst = false;
    yield* splitter.push(decoder.write(chunk));
  }
  yield* splitter.end();
}

function parse({ line, text, isTooLong, layout }: Piece): FileRecord {
  if (isTooLong) return { line, problem: RECORD_TOO_LARGE };
  try {
    if (layout !== 'object') return { line, value: JSON.parse(text.trimEnd().replace(/,$/, '')) };
    const [[key, value]] = Object.entries(JSON.parse(`{${text}}`)) as [[string, unknown]];
    return { line, key, value };
  } catch (error) {
    return { line, problem: `it is not JSON (${messageOf(error)})` };
  }
}

function isRecord(piece: Piece): boolean {
  const record = parse(piece);
  return 'value' in record && Object.hasOwn(Object(record.value), 'instance_id');
}

/**
 * JSON Lines and an object of records both open with a brace. It is the object when its first member holds an
 * object or is named after a task, and no line of the file is a record by itself.
 */
async function isObjectOfRecords(
  lines: AsyncIterable<Piece>,
  isTask: (name: string) => boolean,
): Promise<boolean> {
  let opensAsObject = false;
  for await (const piece of lines) {
    const [, key, brace] = FIRST_MEMBER.exec(piece.text) ?? [];
    opensAsObject ||= piece.layout === 'lines' && key !== undefined && (brace !== undefined || isTask(key));
    if (!opensAsObject || isRecord(piece)) return false;
  }
  return opensAsObject;
}

export async function* readJsonRecords(
  file: string,
  read: ChunkReader,
  isTask: (name: string) => boolean,
): AsyncGenerator<FileRecord> {
  const isObject = await isObjectOfRecords(piecesOf(file, read, new RecordSplitter('lines')), isTask);
  const splitter = new RecordSplitter(isObject ? 'object' : 'lines');
  for await (const piece of piecesOf(file, read, splitter)) yield parse(piece);
  if (splitter.isCutShort) yield { line: splitter.line, problem: 'the file ends before its closing bracket' };
}
