import fs from 'node:fs';
import path from 'node:path';
import { codeOf, TrvsError } from '../core/errors.js';

/** Runs `work` while no other process changes `file`. A lock whose holder died is taken over after 10 s. */
export async function withLock<T>(file: string, work: () => Promise<T>): Promise<T> {
  const { default: lockfile } = await import('proper-lockfile');
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const retries = { retries: 1200, factor: 1, minTimeout: 50 };
  const release = await lockfile
    .lock(file, { realpath: false, retries, onCompromised: () => {} })
    .catch((error) => {
      if (codeOf(error) !== 'ELOCKED') throw error;
      throw new TrvsError(
        'MCP_STORE_BUSY',
        `Another trvs has held ${file} for a minute. Let it end, and try again.`,
      );
    });
  try {
    return await work();
  } finally {
    await release().catch(() => {});
  }
}
