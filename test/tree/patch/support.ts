import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { applyPatch } from '../../../src/tree/patch/apply.js';
import { scratch } from '../../support/files.js';

export const link = (target) => ({ mode: 'symlink', bytes: Buffer.from(target) });
export const executable = (text) => ({ mode: 'executable', bytes: Buffer.from(text) });

/** `{path: text, bytes or content}` as a map of contents. */
export function filesOf(files) {
  const entries = files instanceof Map ? [...files] : Object.entries(files);
  return new Map(
    entries.map(([name, value]) => [name, value.mode ? value : { mode: 'file', bytes: Buffer.from(value) }]),
  );
}

export function treeOf(given) {
  const files = filesOf(given);
  return {
    modeOf: (name) => files.get(name)?.mode,
    read: (name) => files.get(name),
    countUnder: (folder) => [...files.keys()].filter((name) => name.startsWith(`${folder}/`)).length,
  };
}

export const apply = (patch, files) => applyPatch(Buffer.from(patch), treeOf(files));

/** A tree in a form that compares byte for byte and reads well in a failure. */
export function shown(files) {
  return Object.fromEntries(
    [...filesOf(files)].map(([name, { mode, bytes }]) => [name, `${mode} ${bytes.toString('latin1')}`]),
  );
}

/** The tree after a patch, or its refusal. */
export function shownAfter(patch, files) {
  const outcome = apply(patch, files);
  if (!outcome.applied) return outcome;
  const after = filesOf(files);
  for (const { path: name, content } of outcome.changes) {
    if (content) after.set(name, content);
    else after.delete(name);
  }
  return shown(after);
}

export function changesBetween(before, after) {
  const [old, now] = [shown(before), shown(after)];
  const paths = [...new Set([...before.keys(), ...after.keys()])].filter((name) => old[name] !== now[name]);
  return paths.sort().map((name) => ({ path: name, content: after.get(name) ?? null }));
}

const GIT_ENV = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

export function git(cwd, args, input = undefined) {
  const env = { ...GIT_ENV, GIT_CEILING_DIRECTORIES: path.dirname(cwd) };
  const { status, stdout, stderr } = spawnSync('git', args, { cwd, input, env, maxBuffer: 1 << 26 });
  if (status !== 0) throw new Error(`git ${args.join(' ')}: ${stderr}`);
  return stdout;
}

export function writeTree(folder, files) {
  for (const [name, { mode, bytes }] of filesOf(files)) {
    const file = path.join(folder, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    if (mode === 'symlink') fs.symlinkSync(bytes, file);
    else fs.writeFileSync(file, bytes, { mode: mode === 'executable' ? 0o755 : 0o644 });
  }
  return folder;
}

function readTree(root, folder = '', files = new Map()) {
  for (const entry of fs.readdirSync(path.join(root, folder), { withFileTypes: true })) {
    const name = path.join(folder, entry.name);
    const file = path.join(root, name);
    if (entry.isDirectory()) readTree(root, name, files);
    else if (entry.isSymbolicLink()) files.set(name, link(fs.readlinkSync(file)));
    else
      files.set(name, {
        mode: fs.statSync(file).mode & 0o100 ? 'executable' : 'file',
        bytes: fs.readFileSync(file),
      });
  }
  return files;
}

/** The tree after real `git apply`; undefined when git refuses. */
export function shownAfterGit(patch, files) {
  const folder = writeTree(scratch(), files);
  try {
    git(folder, ['apply', '--whitespace=nowarn'], patch);
  } catch {
    return undefined;
  }
  return shown(readTree(folder));
}

/** A repository with one commit for each tree. */
export function repositoryOf(trees, message = 'Change things') {
  const folder = scratch();
  git(folder, ['init', '-q', '-b', 'main', '--template=']);
  const data = (bytes) => [Buffer.from(`data ${bytes.length}\n`), bytes, Buffer.from('\n')];
  const octal = (name) =>
    [...Buffer.from(name)].map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  const modes = { file: '100644', executable: '100755', symlink: '120000' };
  const stream = trees.flatMap((files) => [
    Buffer.from('commit refs/heads/main\ncommitter test <test@example.com> 1700000000 +0000\n'),
    ...data(Buffer.from(message)),
    Buffer.from('deleteall\n'),
    ...[...filesOf(files)].flatMap(([name, { mode, bytes }]) => [
      Buffer.from(`M ${modes[mode]} inline "${octal(name)}"\n`),
      ...data(bytes),
    ]),
  ]);
  git(folder, ['fast-import', '--quiet'], Buffer.concat(stream));
  return folder;
}
