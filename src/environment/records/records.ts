import fs from 'node:fs';
import { StringDecoder } from 'node:string_decoder';
import { messageOf, TrvsError } from '../../core/errors.js';
import { formatSize, KiB, MiB } from '../../core/sizes.js';
import { decodeText } from '../../core/text.js';
import { type Layout, MAX_RECORD_CHARACTERS, type Piece, RecordSplitter } from './split.js';

const HEAD_BYTES = MiB;
const CHUNK_BYTES = 16 * KiB;
const LEADING_REMARKS = /^(?:\s*[#/`][^\n]*)+/;
const FIRST_MEMBER = /^\s*\{\s*"([^"\n]*)"\s*: *(\{)?/;

export type FileRecord = { line: number } & ({ value: unknown; key?: string } | { problem: string });

export function headOf(file: string): string {
  const [descriptor, buffer] = [fs.openSync(file, 'r'), Buffer.allocUnsafe(HEAD_BYTES)];
  try {
    return decodeText(buffer.subarray(0, fs.readSync(descriptor, buffer)));
  } finally {
    fs.closeSync(descriptor);
  }
}

function isRecord(line: string): boolean {
  try {
    return typeof JSON.parse(line).instance_id === 'string';
  } catch {
    return false;
  }
}

/** The content decides, since people save each form under either extension. */
function layoutOf(file: string, isTask: (name: string) => boolean): Layout {
  const head = headOf(file).replace(LEADING_REMARKS, '').trimStart();
  if (head.slice(0, 4).includes('\0'))
    throw new TrvsError('FILE_NOT_TEXT', `${file} is not UTF-8 text. Save it as UTF-8, and not compressed.`);
  if (head.startsWith('[')) return 'array';
  const [, key, opensObject] = FIRST_MEMBER.exec(head) ?? [];
  if (key === undefined || isRecord(head.split('\n', 1)[0] as string)) return 'lines';
  return opensObject || isTask(key) ? 'object' : 'lines';
}

function parse({ line, text, layout }: Piece): FileRecord {
  if (text === null) return { line, problem: `the record is over ${formatSize(MAX_RECORD_CHARACTERS)}` };
  try {
    if (layout !== 'object') return { line, value: JSON.parse(text.trimEnd().replace(/,$/, '')) };
    const [[key, value]] = Object.entries(JSON.parse(`{${text}}`)) as [[string, unknown]];
    return { line, key, value };
  } catch (error) {
    return { line, problem: `it is not JSON (${messageOf(error)})` };
  }
}

/** One buffer serves every read: a stream's would each outlive their records' scoring, and pile up. */
async function* chunksOf(file: string): AsyncGenerator<string> {
  const [decoder, buffer] = [new StringDecoder(), Buffer.allocUnsafe(CHUNK_BYTES)];
  const handle = await fs.promises.open(file);
  try {
    for (let read = await handle.read(buffer); read.bytesRead > 0; read = await handle.read(buffer))
      yield decoder.write(buffer.subarray(0, read.bytesRead));
  } finally {
    await handle.close();
  }
}

/** Streams the records of a file in any of the three forms, with their line numbers. */
export async function* readRecords(
  file: string,
  isTask: (name: string) => boolean,
): AsyncGenerator<FileRecord> {
  const splitter = new RecordSplitter(layoutOf(file, isTask));
  for await (const chunk of chunksOf(file)) {
    for (const piece of splitter.push(chunk)) yield parse(piece);
  }
  for (const piece of splitter.end()) yield parse(piece);
  if (splitter.isCutShort) yield { line: splitter.line, problem: 'the file ends before its closing bracket' };
}
