import fs from 'node:fs';
import path from 'node:path';
import { afterAll } from 'vitest';
import { EvidenceStore } from '../../src/evidence/store.js';
import { openKernel } from '../../src/kernel/open.js';
import { submittedRun } from '../../src/scoring/candidate.js';
import { answer, FIX, packToy, toyTask, WRONG } from '../support/environment.js';
import { scratch } from '../support/files.js';

/** Markup, a way out of a script element, terminal escapes, and a mark that reverses text. */
export const HOSTILE =
  '</script><img src=x onerror=window.owned=1><script>window.owned=1</script><!--\x1b]0;owned\x07\x9b2J\u202egnp';
export const HOSTILE_AS_SHOWN = '</script><img src=x onerror=window.owned=1>';

export function newFile(name, line) {
  return `--- /dev/null\n+++ b/${name}\n@@ -0,0 +1 @@\n+${line}\n`;
}

const cite = (quote, file = 'answer.sh') => ({ path: file, start_line: 1, end_line: 1, quote });
export const FINDING = { summary: 'The answer was one.', citations: [cite('answer=1')] };

/** A kernel on two tasks: `toy`, and `cited`, whose rubric weighs every signal. */
export async function openScorer() {
  const cited = toyTask({
    name: 'cited',
    objective: `Cite the line. ${HOSTILE}`,
    reward: 'residency',
    solution_finding: 'finding.json',
  });
  const folder = await packToy({
    tasks: [toyTask(), cited],
    files: { 'finding.json': JSON.stringify(FINDING) },
  });
  const kernel = await openKernel(folder);
  const publish = async (output, task, patch, finding = null, agent = {}) => {
    const run = submittedRun(patch === null ? null : Buffer.from(patch), finding);
    const episode = await kernel.finalize(kernel.start(task).sessionId, {
      ...run,
      agent: { ...run.agent, ...agent },
    });
    return (await (await EvidenceStore.open(output)).publish(episode)).member;
  };
  afterAll(() => kernel.shutDown());
  return { folder, publish };
}

export function namedFolder(name) {
  const folder = path.join(scratch(), name);
  fs.mkdirSync(folder);
  return folder;
}

/** An output folder with one episode of each kind, the oldest first. */
export async function publishVariety({ publish }) {
  const folder = namedFolder('variety');
  const hostilePatch =
    answer(`echo '${HOSTILE}' >&2`) + newFile('<img src=x onerror=window.owned=1>', HOSTILE);
  const hostileFinding = { summary: HOSTILE, citations: [cite(HOSTILE), cite(HOSTILE, HOSTILE)] };
  const ids = {
    fixed: await publish(folder, 'toy', FIX),
    wrong: await publish(folder, 'toy', WRONG),
    repaired: await publish(
      folder,
      'toy',
      FIX.replace('-1 +1', '-1,4 +1,4') + newFile('test/extra.sh', 'true'),
    ),
    unapplied: await publish(folder, 'toy', `No diff here. ${HOSTILE}`),
    unscored: await publish(folder, 'toy', null, null, { termination: 'host_fault' }),
    capped: await publish(folder, 'cited', WRONG, FINDING),
    hostile: await publish(folder, 'cited', hostilePatch, hostileFinding),
  };
  return { folder, ids };
}

export function copyEpisodes(from, ids, name = 'copy') {
  const folder = namedFolder(name);
  for (const id of ids) fs.cpSync(path.join(from, id), path.join(folder, id), { recursive: true });
  return folder;
}

export function rewrite(file, change) {
  fs.writeFileSync(file, change(fs.readFileSync(file, 'utf8')));
}
