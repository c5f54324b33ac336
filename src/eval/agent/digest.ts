// What makes an agent the same agent, so that a stopped run may keep its results.
import { scryptSync } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { sha256 } from '../../core/ids.js';
import { userFolder } from '../../core/locations.js';
import { MiB } from '../../core/sizes.js';
import { isWithin } from '../../tree/files.js';

const MAX_HASHED_BYTES = 8 * MiB;
// These change without making it another agent. Any other file may be a prompt or a setting.
const STATE_FOLDER = /(^|\/)(\.?(\w+_)?cache|logs?|sessions)\//;
const STATE_FILE = /\.(log|out|pid|tmp|sw[op]|db|sqlite3?)(-wal|-shm)?$|(^|\/)(history|run)\.jsonl$/;

/** Those files of a mounted folder that may decide what the agent does. */
export function behaviourFiles(mount: string, files: string[]): string[] {
  const cache = userFolder('CACHE');
  return files.filter((file) => {
    const name = path.relative(mount, file);
    return !STATE_FOLDER.test(name) && !STATE_FILE.test(name) && !isWithin(file, cache);
  });
}

/** An empty file counts as none: a shell makes one of `> results.json` before trvs starts. */
function fingerprint(file: string): string | [] {
  try {
    const { size, mtimeMs } = fs.statSync(file);
    if (size === 0) return [];
    return `${file} ${size > MAX_HASHED_BYTES ? `${size} ${mtimeMs}` : sha256(fs.readFileSync(file))}`;
  } catch {
    // What this user cannot read, the agent cannot either.
    return [];
  }
}

export function digestOf(settings: object, files: string[]): string {
  const facts = JSON.stringify([settings, files.toSorted().flatMap(fingerprint)]);
  // Slow, so that the digest is no quick test of guesses at a secret.
  return scryptSync(facts, 'trvs agent', 32).toString('hex');
}
