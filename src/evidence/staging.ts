import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { sha256 } from '../core/ids.js';
import { isRunning } from '../core/processes.js';

const STAGING_NAME = /^\.staging-([0-9a-f]{8})-(\d+)-[0-9a-z]+$/;
const DAY_MS = 86_400_000;

/** Process ids mean something only on one host and in one container. */
const processSpace = sha256(
  `${os.hostname()} ${fs.existsSync('/proc/self/ns/pid') ? fs.readlinkSync('/proc/self/ns/pid') : ''}`,
).slice(0, 8);
const startedAt = Date.now().toString(36);
let made = 0;

/** A new hidden name in the output folder, which says what process it belongs to. */
export function newStagingPath(output: string): string {
  return path.join(output, `.staging-${processSpace}-${process.pid}-${startedAt}${made++}`);
}

function isStale(output: string, name: string): boolean {
  const [, space, pid] = STAGING_NAME.exec(name) ?? [];
  if (!space) return false;
  if (space === processSpace && !isRunning(Number(pid))) return true;
  return (
    Date.now() - (fs.lstatSync(path.join(output, name), { throwIfNoEntry: false })?.mtimeMs ?? 0) > DAY_MS
  );
}

/** Removes what dead processes left half staged, and nothing of a live one's. */
export function sweepStaging(output: string): void {
  for (const name of fs.readdirSync(output)) {
    if (isStale(output, name)) fs.rmSync(path.join(output, name), { recursive: true, force: true });
  }
}
