import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { stringify } from 'yaml';
import { pack } from '../../src/authoring/pack.js';
import { withReport } from '../../src/ecosystems/steps.js';
import { NO_FILES } from '../../src/tree/snapshot.js';
import { CLI } from './cli.js';
import { submission } from './environment.js';
import { scratch, writeFiles } from './files.js';

const NODE_MODULES = fs.realpathSync(new URL('../../node_modules', import.meta.url));

function signed(sign, text) {
  return text.replace(/^(?=.*\n)/gm, sign);
}

/** A diff that replaces a whole file. Null stands for no file. */
export function rewrite(file, before, after) {
  const range = (text) => (text ? `1,${text.split('\n').length - 1}` : '0,0');
  const name = (side, text) => (text === null ? '/dev/null' : `${side}/${file}`);
  const header = `--- ${name('a', before)}\n+++ ${name('b', after)}\n@@ -${range(before)} +${range(after)} @@\n`;
  return header + signed('-', before ?? '') + signed('+', after ?? '');
}

/** A runner's toy bug as a task: its keys in trvs.yaml, beside the files that they name. */
export function runnerTask(runner, { files = {}, ...keys } = {}) {
  return {
    files: { [runner.file]: runner.bug, ...runner.tests, ...files },
    solution: rewrite(runner.file, runner.bug, runner.fix),
    tests: [{ ...withReport(runner.command, NO_FILES), timeout: 120 }],
    // A layer of these packages would take longer to make than all the runs together.
    ...(runner.packages && { toolchain: [NODE_MODULES] }),
    ...keys,
  };
}

/** Writes `{name: task}` as a source. `files`, `hidden`, `solution`, `cases` and `beside` hold contents, not paths. */
export function writeTasks(tasks) {
  const folder = scratch();
  const listed = Object.entries(tasks).map(
    ([name, { files, hidden, solution, cases, beside = {}, ...keys }]) => {
      writeFiles(path.join(folder, name, 'subject'), files);
      writeFiles(path.join(folder, name, 'hidden'), hidden ?? {});
      writeFiles(folder, { [`${name}/fix.patch`]: solution, ...beside });
      if (cases)
        writeFiles(folder, {
          [`${name}/cases.jsonl`]: cases.map((one) => `${JSON.stringify(one)}\n`).join(''),
        });
      if (keys.toolchain?.includes(NODE_MODULES))
        fs.symlinkSync(NODE_MODULES, path.join(folder, name, 'subject/node_modules'));
      return {
        name,
        objective: `Make f return 2 in ${name}.`,
        subject: `${name}/subject`,
        solution: `${name}/fix.patch`,
        ...(hidden && { hidden: `${name}/hidden` }),
        ...(cases && { cases: `${name}/cases.jsonl` }),
        ...keys,
      };
    },
  );
  return writeFiles(folder, { 'trvs.yaml': stringify({ name: 'cheats', tasks: listed }) });
}

export async function packTasks(tasks, options = {}) {
  const [source, folder] = [writeTasks(tasks), path.join(scratch(), 'pkg')];
  return { source, folder, ...(await pack(source, folder, { proofs: 1, ...options })) };
}

function addressOf(child) {
  return new Promise((resolve, reject) => {
    let said = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        said += text;
        const address = /(http:\/\/127\.0\.0\.1:\d+)\D/.exec(said)?.[1];
        if (address) resolve(address);
      });
    }
    child.on('exit', () => reject(new Error(said)));
  });
}

/** Packs the tasks and runs `trvs serve --ors` on them for the tests of one file. */
export function served(tasks) {
  const server = {
    async post(route, body, signal) {
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(`${server.address}/ors/v1${route}`, {
        method: 'POST',
        headers,
        body: JSON.stringify(body),
        signal,
      });
      if (!response.ok) throw new Error(`${response.status} ${await response.text()}`);
      return response.json();
    },

    /** The reward, with the published episode and its sealed evidence. */
    async submit(task, patch, { finding = null, signal } = {}) {
      const { session_id } = await server.post('/sessions', { task_id: task });
      const call = { tool: 'submit_candidate', arguments: submission(patch, finding) };
      const { reward, metadata } = await server.post(`/sessions/${session_id}/call_tool`, call, signal);
      const episode = path.join(server.output, metadata.evidence_member);
      const { evidence, episode_id } = JSON.parse(
        fs.readFileSync(path.join(episode, 'receipt.json'), 'utf8'),
      );
      return { reward, signals: metadata.signals, episode, episode_id, evidence };
    },
  };
  beforeAll(async () => {
    Object.assign(server, await packTasks(tasks), { output: scratch() });
    server.child = spawn(process.execPath, [
      CLI,
      'serve',
      server.folder,
      '--ors',
      '--output',
      server.output,
      '--port',
      '0',
    ]);
    server.address = await addressOf(server.child);
  }, 600_000);
  afterAll(async () => {
    if (server.child?.kill()) await once(server.child, 'exit');
  });
  return server;
}
