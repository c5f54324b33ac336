import fs from 'node:fs';
import path from 'node:path';
import { evalOne } from '../../src/eval/local.js';
import { scratch, writeFiles } from '../support/files.js';

export const FIXES = 'echo answer=2 >answer.sh';

/** One local episode, with its agent's log and its patch at hand. */
export async function runLocally(pkg, agent, options = {}) {
  const words = typeof agent === 'string' ? ['sh', '-c', agent] : agent;
  const episode = await evalOne(pkg, { output: scratch(), agent: words, ...options });
  const read = (name) => {
    const file = path.join(episode.folder, name);
    return fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '';
  };
  return { ...episode, log: read('agent.log'), patch: read('patch.diff') };
}

/** Every name and every byte under a folder, as one text. */
export function everythingIn(folder) {
  return fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .map(
      (entry) =>
        entry.name + (entry.isFile() ? fs.readFileSync(path.join(entry.parentPath, entry.name)) : ''),
    )
    .join('\n');
}

export function prediction(instance_id, model_patch) {
  return { instance_id, model_name_or_path: 'org/model', model_patch };
}

export function jsonLines(records) {
  return records.map((record) => `${JSON.stringify(record)}\n`).join('');
}

export function saved(content) {
  return path.join(writeFiles(scratch(), { predictions: content }), 'predictions');
}
