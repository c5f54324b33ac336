import fs from 'node:fs';
import path from 'node:path';
import { trvs } from './cli.js';
import { scratch, writeFiles } from './files.js';
import { rewrite } from './served.js';

/** Scores `{label: patch}` or `{label: {path: text}}` on a package's task `fix`, whose files are `before`. Gives each label's episode. */
export async function scoreAll(pkg, before, candidates, options = []) {
  const lines = Object.values(candidates).map((files) => {
    const patches =
      typeof files === 'string'
        ? [files]
        : Object.entries(files).map(([file, text]) => rewrite(file, before[file] ?? null, text));
    return `${JSON.stringify({ instance_id: 'fix', model_patch: patches.join('') })}\n`;
  });
  const cwd = writeFiles(scratch(), { 'predictions.jsonl': lines.join('') });
  const result = await trvs(['score', pkg, 'predictions.jsonl', '--output', 'out', '--json', ...options], {
    cwd,
  });
  if (!result.json.episodes) throw new Error(result.stdout);
  return Object.fromEntries(
    Object.keys(candidates).map((label, at) => {
      const episode = path.join(cwd, 'out', result.json.episodes[at].episode_id);
      const read = (name) => fs.readFileSync(path.join(episode, name), 'utf8');
      return [label, { ...JSON.parse(read('receipt.json')), log: read('tests.log'), episode }];
    }),
  );
}
