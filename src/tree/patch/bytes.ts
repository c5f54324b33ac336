import { createHash } from 'node:crypto';

/**
 * Patches and files are read as latin1, one character for each byte, so that bytes in any encoding pass
 * through untouched.
 */
export type Bytes = string;

export function toBytes(buffer: Buffer): Bytes {
  return buffer.toString('latin1');
}

export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes, 'latin1');
}

/** Each line keeps its line feed; only the last can lack one. */
export function splitLines(bytes: Bytes): Bytes[] {
  const lines: Bytes[] = [];
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length;
    lines.push(bytes.slice(start, end));
    start = end;
  }
  return lines;
}

export function withoutLineEnd(line: Bytes): Bytes {
  if (!line.endsWith('\n')) return line;
  return line.slice(0, line.endsWith('\r\n') ? -2 : -1);
}

export const BYTE_ORDER_MARK: Bytes = '\xef\xbb\xbf';

export function withLineFeed(line: Bytes): Bytes {
  return line.endsWith('\r\n') ? `${line.slice(0, -2)}\n` : line;
}

/** Unlike `trimEnd`, this spares 0xA0, which ends many UTF-8 characters. */
export function withoutTrailingSpace(line: Bytes): Bytes {
  let end = line.length;
  while (end > 0 && ' \t\r\n'.includes(line.charAt(end - 1))) end--;
  return line.slice(0, end);
}

/** A line as a Map key. V8 hashes a very long string by its length alone, which makes a Map of them quadratic. */
export function keyOf(line: Bytes): string {
  return line.length < 8192 ? line : `\n${createHash('sha256').update(line, 'latin1').digest('hex')}`;
}
