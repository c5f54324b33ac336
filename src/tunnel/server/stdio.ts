import { createInterface } from 'node:readline';
import { Endpoint } from './endpoint.js';
import { writePieces } from './pieces.js';
import type { Observer, ServerSettings } from './settings.js';
import { lineOf } from './wire.js';

/** Serves this process's stdin and stdout. Resolves to its exit code: 1 when a fault ends the server. */
export async function serveStdio(settings: ServerSettings, observe: Observer): Promise<number> {
  const endpoint = new Endpoint(settings, observe);
  for await (const text of createInterface({ input: process.stdin, crlfDelay: Number.POSITIVE_INFINITY })) {
    if (text.trim() === '') continue;
    const { message, pieces, stderr, ending } = endpoint.receive({ text });
    if (stderr) process.stderr.write(stderr);
    if (message) process.stdout.write(lineOf(message));
    await writePieces(process.stdout, pieces);
    if (ending === 'cut') {
      process.stdin.destroy();
      return 1;
    }
  }
  return 0;
}
