import { inflateSync } from 'node:zlib';
import { isBlob } from './git-objects.js';
import type { Budget } from './limits.js';
import type { BinaryData, Section } from './parse/types.js';
import { PatchRefusal, quote } from './refusal.js';

/** A file's bytes after a git binary patch. Every size is charged before anything of that size is made. */
export function applyBinary(
  section: Section,
  data: BinaryData,
  path: string,
  old: Buffer,
  budget: Budget,
): Buffer {
  const [oldId, newId] = [section.oldId, section.newId].map((id) => (id && /[^0]/.test(id) ? id : undefined));
  const subject = `The binary patch for ${quote(path)}`;
  if (oldId && !isBlob(oldId, old)) {
    if (isBlob(newId, old)) throw new PatchRefusal('already_applied', `${subject} is already applied.`);
    throw new PatchRefusal('context_mismatch', `${subject} was made from other contents than the file has.`);
  }
  budget.spend('bytesProduced', data.size);
  const inflated = inflate(data);
  const result = inflated && data.method === 'delta' ? applyDelta(inflated, old, budget) : inflated;
  if (!result || (newId && !isBlob(newId, result)))
    throw new PatchRefusal('malformed', `${subject} is damaged.`);
  return result;
}

function inflate({ deflated, size }: BinaryData): Buffer | undefined {
  try {
    const inflated = inflateSync(deflated, { maxOutputLength: size + 1, chunkSize: Math.max(64, size + 1) });
    return inflated.length === size ? inflated : undefined;
  } catch {
    return undefined;
  }
}

/** Git's delta: the two sizes, then orders to copy a range of the old file or to insert bytes. */
function applyDelta(delta: Buffer, old: Buffer, budget: Budget): Buffer | undefined {
  const reader = new DeltaReader(delta);
  if (reader.size() !== old.length) return undefined;
  const size = reader.size();
  budget.spend('bytesProduced', size);
  const result = Buffer.alloc(size);
  let filled = 0;
  while (reader.at < delta.length) {
    budget.spend('steps', 8);
    const order = reader.byte();
    const copies = order >= 0x80;
    const start = copies ? reader.sparseNumber(order & 0xf) : reader.at;
    const length = copies ? reader.sparseNumber((order >> 4) & 0x7) || 0x10000 : order;
    const source = copies ? old : delta;
    if (length === 0 || start + length > source.length || filled + length > size) return undefined;
    filled += source.copy(result, filled, start, start + length);
    if (!copies) reader.at += length;
  }
  return filled === size && reader.at === delta.length ? result : undefined;
}

class DeltaReader {
  at = 0;

  constructor(private readonly delta: Buffer) {}

  byte(): number {
    return this.delta[this.at++] ?? 0;
  }

  /** Seven bits to a byte, the lowest first. */
  size(): number {
    let size = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80 && shift < 49; shift += 7) {
      byte = this.byte();
      size += (byte & 0x7f) * 2 ** shift;
    }
    return size;
  }

  /** A little-endian number of which only the bytes in `present` are stored. */
  sparseNumber(present: number): number {
    let value = 0;
    for (let index = 0; index < 4; index++) if (present & (1 << index)) value += this.byte() * 256 ** index;
    return value;
  }
}
