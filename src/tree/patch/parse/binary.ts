import { decodeLine } from '../base85.js';
import { type Bytes, withoutLineEnd } from '../bytes.js';
import { isEmpty, malformed } from './syntax.js';
import type { BinaryData } from './types.js';

const METHOD = /^(literal|delta) (\d{1,15})\r?\n/;

/** Reads what follows `GIT binary patch`: the data, then perhaps the data that would undo it. */
export function readBinary(lines: Bytes[], start: number): { data: BinaryData; end: number } {
  const { data, end } = readData(lines, start);
  return { data, end: METHOD.test(lines[end] ?? '') ? readData(lines, end).end : end };
}

function readData(lines: Bytes[], start: number): { data: BinaryData; end: number } {
  const [, method, size] = METHOD.exec(lines[start] ?? '') ?? [];
  if (!method) throw malformed(start, 'should start binary data with "literal" or "delta"');
  const chunks: Buffer[] = [];
  let at = start + 1;
  for (; at < lines.length; at++) {
    // Data that stops too soon fails its checksum later.
    const chunk = decodeLine(withoutLineEnd(lines[at] as Bytes));
    if (!chunk) break;
    chunks.push(chunk);
  }
  const data = {
    method: method as BinaryData['method'],
    size: Number(size),
    deflated: Buffer.concat(chunks),
  };
  return { data, end: isEmpty(lines[at]) ? at + 1 : at };
}
