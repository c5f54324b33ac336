import type { Bytes } from './bytes.js';

const DIGITS = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
/** A line's first letter says how many bytes it holds. */
const LENGTHS = DIGITS.slice(10, 62);
const VALUES = Int8Array.from({ length: 256 }, (_, code) => DIGITS.indexOf(String.fromCharCode(code)));

/** The data lines of a git binary patch. */
export function encodeLines(data: Buffer): Bytes {
  const padded = Buffer.concat([data, Buffer.alloc(3)]);
  const text = Buffer.alloc(Math.ceil(data.length / LENGTHS.length) * 67);
  let size = 0;
  for (let start = 0; start < data.length; start += LENGTHS.length) {
    const length = Math.min(LENGTHS.length, data.length - start);
    text[size++] = LENGTHS.charCodeAt(length - 1);
    for (let at = start; at < start + length; at += 4, size += 5) {
      let word = padded.readUInt32BE(at);
      for (let digit = 4; digit >= 0; digit--, word = Math.floor(word / 85)) {
        text[size + digit] = DIGITS.charCodeAt(word % 85);
      }
    }
    text[size++] = 0x0a;
  }
  return text.toString('latin1', 0, size);
}

/** The bytes of one data line, or undefined when it is not one. */
export function decodeLine(line: Bytes): Buffer | undefined {
  const length = LENGTHS.indexOf(line.charAt(0)) + 1;
  const words = Math.ceil(length / 4);
  if (length === 0 || line.length !== 1 + 5 * words) return undefined;
  const data = Buffer.allocUnsafe(4 * words);
  for (let index = 0; index < words; index++) {
    let word = 0;
    for (let at = 1 + 5 * index; at < 6 + 5 * index; at++) {
      const value = VALUES[line.charCodeAt(at)] ?? -1;
      if (value < 0) return undefined;
      word = word * 85 + value;
    }
    if (word > 0xffffffff) return undefined;
    data.writeUInt32BE(word, 4 * index);
  }
  return data.subarray(0, length);
}
