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
