import type { Writable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';
import type { Reply } from './wire.js';

const GAP_MILLISECONDS = 15;

/** Leaves a gap after each piece, so that the client reads them apart, and all of them before a cut. */
export async function writePieces(output: Writable, pieces: Reply['pieces'] = []): Promise<void> {
  for (const piece of pieces) {
    if (piece instanceof Promise) await piece;
    else await new Promise((written) => output.write(piece, written));
    await pause(GAP_MILLISECONDS);
  }
}
