// Rebuilds the corpus of real bug fixes from their npm releases:
//
//   node scripts/corpus/build.mjs [OUT] [name...]
//
// OUT/<name> becomes a git repository whose HEAD is the fix, with an ignored node_modules.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { promisify } from 'node:util';
import PQueue from 'p-queue';
import picomatch from 'picomatch';
import { extract } from 'tar';

const corpus = JSON.parse(await fs.readFile(new URL('tasks.json', import.meta.url), 'utf8'));
const exec = promisify(execFile);

/** Nothing of the user's reaches git, so a commit's id depends on its files alone. */
function git(repository, ...args) {
  const env = {
    PATH: process.env.PATH,
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_AUTHOR_DATE: corpus.resolveAsOf,
    GIT_COMMITTER_DATE: corpus.resolveAsOf,
  };
  const identity = ['-c', 'user.name=trvs corpus', '-c', 'user.email=corpus@trvs.invalid'];
  return exec('git', [...identity, ...args], { cwd: repository, env });
}

function npm(cwd, ...args) {
  return exec('npm', [...args, '--ignore-scripts', '--prefer-offline', '--loglevel=error'], { cwd });
}

async function download(release, folder) {
  await fs.mkdir(folder);
  const { stdout } = await npm(folder, 'pack', release);
  const file = path.join(folder, stdout.trim());
  await extract({ file, cwd: folder, strip: 1, preserveOwner: false });
  await fs.rm(file);
}

async function filesMatching(folder, globs) {
  const matches = picomatch(globs, { dot: true });
  const entries = await fs.readdir(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name)))
    .filter((file) => matches(file));
}

async function commitAll(repository, message) {
  await git(repository, 'add', '--all', '--force');
  await git(repository, 'commit', '--quiet', '--message', message);
}

/** Takes only source and tests from the fixed release: its changelog and version would give the fix away. */
async function copyFix(task, fixed, repository) {
  const globs = [...task.sourcePaths, ...task.testPaths];
  for (const file of await filesMatching(repository, globs)) await fs.rm(path.join(repository, file));
  for (const file of await filesMatching(fixed, globs)) {
    await fs.cp(path.join(fixed, file), path.join(repository, file));
  }
}

/** Installs from a manifest of its own, which leaves out the package's linters and release tools. */
async function installDependencies(task, fixed, folder) {
  const manifest = JSON.parse(await fs.readFile(path.join(fixed, 'package.json'), 'utf8'));
  const dependencies = { ...manifest.dependencies, ...task.testDependencies };
  const modules = path.join(folder, 'node_modules');
  await fs.mkdir(modules, { recursive: true });
  await fs.writeFile(path.join(folder, 'package.json'), JSON.stringify({ dependencies }));
  await npm(
    folder,
    'install',
    '--no-audit',
    '--no-fund',
    '--no-package-lock',
    '--before',
    corpus.resolveAsOf,
  );
  // It holds the registry's address, which would make a layer's id differ between machines.
  await fs.rm(path.join(modules, '.package-lock.json'), { force: true });
  return modules;
}

async function buildTask(task, destination) {
  const staging = await fs.mkdtemp(path.join(path.dirname(destination), '.building-'));
  const [repository, fixed] = [path.join(staging, 'buggy'), path.join(staging, 'fixed')];
  try {
    await download(`${task.package}@${task.buggy}`, repository);
    await download(`${task.package}@${task.fixed}`, fixed);
    await fs.appendFile(path.join(repository, '.gitignore'), '\n/node_modules\n');
    await git(repository, 'init', '--quiet', '--initial-branch=main');
    await commitAll(repository, `Import ${task.package} ${task.buggy}`);
    await copyFix(task, fixed, repository);
    await commitAll(repository, task.objective);
    const modules = await installDependencies(task, fixed, path.join(staging, 'install'));
    await fs.rename(modules, path.join(repository, 'node_modules'));
    await fs.rename(repository, destination);
  } finally {
    await fs.rm(staging, { recursive: true, force: true });
  }
}

async function buildUnlessPresent(task, out) {
  const destination = path.resolve(out, task.name);
  if (existsSync(destination)) return console.log(`kept   ${task.name}`);
  try {
    await buildTask(task, destination);
    console.log(`built  ${task.name}`);
  } catch (error) {
    console.error(`FAILED ${task.name}: ${error.message}`);
    process.exitCode = 1;
  }
}

const byName = new Map(corpus.tasks.map((task) => [task.name, task]));
const words = process.argv.slice(2);
const out = words.length === 0 || byName.has(words[0]) ? '.cache/corpus' : words.shift();
const stranger = words.find((name) => !byName.has(name));
if (stranger !== undefined) {
  console.error(`The corpus has no task "${stranger}". Its tasks:\n${[...byName.keys()].join('\n')}`);
  process.exit(2);
}
await fs.mkdir(out, { recursive: true });
const chosen = words.length > 0 ? [...new Set(words)].map((name) => byName.get(name)) : corpus.tasks;
await new PQueue({ concurrency: 3 }).addAll(chosen.map((task) => () => buildUnlessPresent(task, out)));
