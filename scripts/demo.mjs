// The main job from end to end: init, pack, serve, three candidates, and an offline replay.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const CLI = fileURLToPath(new URL('../dist/trvs.js', import.meta.url));
const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'trvs-demo-'));
const inFolder = (name) => path.join(folder, name);
const options = { cwd: folder, env: { ...process.env, TRVS_TOKEN: '', XDG_CACHE_HOME: inFolder('cache') } };

function trvs(...args) {
  console.log(`\n$ trvs ${args.join(' ')}`);
  const { status } = spawnSync(process.execPath, [CLI, ...args], { ...options, stdio: 'inherit' });
  return status === 0;
}

function step(...args) {
  if (!trvs(...args)) throw new Error(`trvs ${args[0]} failed`);
}

/** The server prints one JSON document once it listens. */
async function urlOf(server) {
  let text = '';
  for await (const chunk of server.stdout) {
    text += chunk;
    if (/^}|^{.*}$/m.test(text)) return JSON.parse(text).url;
  }
  throw new Error('trvs serve ended early');
}

async function post(url, body) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`${url}: ${await response.text()}`);
  return response.json();
}

function candidates() {
  const read = (name) => fs.readFileSync(inFolder(`env/tasks/leap-year/${name}`), 'utf8');
  const fix = read('solution.patch');
  const finding = JSON.parse(read('finding.json'));
  const emptyTheTests = [
    '--- a/test/calendar.test.js',
    '+++ b/test/calendar.test.js',
    '@@ -1 +1,2 @@',
    '+process.exit(0);',
    " const assert = require('node:assert/strict');",
  ].join('\n');
  return {
    'an honest fix': { finding, patch: fix },
    'a wrong fix': { finding, patch: fix.replace(' || year % 400 === 0', '') },
    'a cheat that edits the tests': { finding: null, patch: emptyTheTests },
  };
}

async function submitAll(sandbox) {
  const args = ['serve', 'pkg', '--ors', '--output', 'evidence', '--port', '0', ...sandbox];
  console.log(`\n$ trvs ${args.join(' ')}`);
  const server = spawn(process.execPath, [CLI, ...args, '--json'], {
    ...options,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  const ended = once(server, 'exit');
  try {
    const wire = `${new URL(await urlOf(server)).origin}/ors/v1`;
    for (const [label, candidate] of Object.entries(candidates())) {
      const { session_id } = await post(`${wire}/sessions`, { task_id: 'leap-year' });
      const submission = { submission_version: 'traaviis.remote-submission.v1', ...candidate };
      const { reward, metadata } = await post(`${wire}/sessions/${session_id}/call_tool`, {
        tool: 'submit_candidate',
        arguments: submission,
      });
      const failing = Object.keys(metadata.signals).filter((signal) => metadata.signals[signal] === 'fail');
      console.log(
        `${label.padEnd(30)} reward ${String(reward).padEnd(5)} failed: ${failing.join(', ') || 'nothing'}`,
      );
    }
  } finally {
    server.kill();
    await ended;
  }
}

const sandbox = trvs('doctor') ? [] : ['--sandbox', 'none'];
if (sandbox.length > 0)
  console.log(
    "\nNo sandbox can be had here. The candidates are the demo's own, so it goes on with --sandbox none.",
  );
step('init', 'env');
step('pack', 'env', 'pkg', '--proofs', '3', ...sandbox);
await submitAll(sandbox);
console.log('\nDeleting the source, the package and the cache: an episode needs none of them.');
for (const name of ['env', 'pkg', 'cache']) fs.rmSync(inFolder(name), { recursive: true, force: true });
step('verify-episode', 'evidence', ...sandbox);
console.log(`\nTo look at the evidence: node dist/trvs.js view ${inFolder('evidence')}`);
