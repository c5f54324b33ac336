import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { addTask } from '../../../src/authoring/sources/commit.js';
import { scratch, writeFiles } from '../../support/files.js';

export const COMMAND = ['sh', 'test/run.sh'];

/** What is said of every task with that command. `add` leaves it out. */
export const UNWATCHED =
  '`sh test/run.sh` has neither a guard nor a decoy, so a patch that tampers with its runner or its report can earn reward.';

const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };

export function git(repo, ...args) {
  const settings = ['user.name=trvs', 'user.email=test@trvs.invalid', 'protocol.file.allow=always'];
  const words = [...settings.flatMap((setting) => ['-c', setting]), ...args];
  return execFileSync('git', words, { cwd: repo, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' });
}

/** Commits `{path: content}`, where null deletes, and gives the commit's id. */
export function commit(repo, files, message = 'Make the answer right') {
  for (const [name, content] of Object.entries(files)) {
    if (content === null) fs.rmSync(path.join(repo, name), { recursive: true });
    else writeFiles(repo, { [name]: content });
  }
  git(repo, 'add', '--all');
  git(repo, 'commit', '--quiet', '--allow-empty', '--allow-empty-message', '--message', message);
  return git(repo, 'rev-parse', 'HEAD').trim();
}

export function repository(files, folder = scratch()) {
  fs.mkdirSync(folder, { recursive: true });
  git(folder, 'init', '--quiet', '--initial-branch=main');
  commit(folder, files, 'Start');
  return folder;
}

/** A test that prints TAP. It wants this answer, and that the shell's `condition` holds. */
export function wants(answer, condition = 'true') {
  return `. ./answer.sh\necho 1..1\nif [ $answer = ${answer} ] && ${condition}; then echo ok 1 answer; else echo not ok 1 answer; exit 1; fi\n`;
}

/** The files of the toy project when its answer is this one. */
export function version(answer) {
  return { 'answer.sh': `answer=${answer}\n`, 'test/run.sh': wants(answer) };
}

/** A repository whose HEAD is a fix. */
export function fixedRepository(before = {}, after = {}, message = undefined) {
  const repo = repository({ ...version(1), ...before });
  commit(repo, { ...version(2), ...after }, message);
  return repo;
}

export function tasksOf(folder) {
  return parse(fs.readFileSync(path.join(folder, 'trvs.yaml'), 'utf8')).tasks;
}

/** Adds HEAD in this process. `entry` is what was written, and `file` reads from the task's folder. */
export async function add(repo, { folder = path.join(scratch(), 'env'), ...options } = {}) {
  const added = await addTask(folder, {
    repo,
    commit: 'HEAD',
    name: 'fix',
    command: COMMAND,
    proofs: 2,
    ...options,
  });
  const entry = tasksOf(folder).find(({ name }) => name === added.name);
  const place = (name) => path.join(folder, path.dirname(entry.subject), name);
  const warnings = added.warnings.filter((warning) => warning !== UNWATCHED);
  return { ...added, warnings, folder, entry, place, file: (name) => fs.readFileSync(place(name), 'latin1') };
}
