import fs from 'node:fs';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { inspectProject } from '../../../src/authoring/importing/project.js';
import { Repository } from '../../../src/authoring/importing/repository.js';
import { host } from '../../../src/ecosystems/registry.js';
import { scratch, writeFiles } from '../../support/files.js';
import { pythonProject } from './python-project.js';
import { add, fixedRepository } from './support.js';

let repo: string;
let venv: string;
beforeAll(() => {
  ({ repo, venv } = pythonProject());
});
afterEach(() => vi.unstubAllEnvs());

const PYTEST = ['python', '-m', 'pytest'];

test.each([
  ['named from the repository', () => ({ command: ['.venv/bin/python', '-m', 'pytest'] }), PYTEST],
  ['named by its path', () => ({ command: [`${venv}/bin/pytest`, `${repo}/tests`] }), ['pytest', './tests']],
  [
    'named in a shell line',
    () => ({ command: ['sh', '-c', 'A=1 .venv/bin/pytest -x'] }),
    ['sh', '-c', 'A=1 pytest -x'],
  ],
  ['given as dependencies', () => ({ command: PYTEST, dependencies: ['.venv'] }), PYTEST],
  ['given as toolchain', () => ({ command: PYTEST, toolchain: [venv] }), PYTEST],
  ['lying in the checkout', () => ({ command: ['uv', 'run', 'pytest'] }), ['pytest']],
])('a virtualenv %s becomes toolchain', (_, options, run) => {
  vi.stubEnv('VIRTUAL_ENV', '');
  expect(inspectProject(new Repository(repo), options())).toMatchObject({
    run,
    toolchain: [venv],
    dependencies: [],
  });
});

test.each(['VIRTUAL_ENV', 'PATH'])('a virtualenv that %s activates is written down', (name) => {
  vi.stubEnv('VIRTUAL_ENV', '');
  vi.stubEnv(name, name === 'PATH' ? `${venv}/bin:${process.env.PATH}` : venv);
  expect(inspectProject(new Repository(fixedRepository()), { command: PYTEST }).toolchain).toEqual([venv]);
});

test("writing an environment down does not put its programs in front of PATH's", () => {
  const [own, conda] = ['#!/usr/bin/env interpreter\n', ''].map((text) => {
    const folder = writeFiles(scratch(), { 'bin/tool': text, 'lib/x': '' });
    fs.chmodSync(`${folder}/bin/tool`, 0o755);
    return folder;
  });
  writeFiles(conda, { 'conda-meta/history': '' });
  fs.writeFileSync(`${conda}/bin/interpreter`, '', { mode: 0o755 });
  vi.stubEnv('VIRTUAL_ENV', '');
  vi.stubEnv('PATH', `${own}/bin:${conda}/bin:${process.env.PATH}`);
  expect(inspectProject(new Repository(fixedRepository()), { command: ['tool'] }).toolchain).toEqual([
    own,
    conda,
  ]);
});

test('an editable install of a flat layout resolves to the workspace, even where the checkout is in sight', async () => {
  const { targets } = await add(repo, { command: ['.venv/bin/pytest'], sandbox: 'none' });
  expect(targets).toEqual(['tests.test_new > test_odd']);
});

test('so does a legacy one, of a project in a folder of the repository, with its metadata', async () => {
  const legacy = pythonProject('libs/a/src');
  const root = `${legacy.repo}/libs/a/src`;
  fs.rmSync(`${legacy.packages}/halves-1.dist-info`, { recursive: true });
  writeFiles(legacy.packages, { 'halves.egg-link': `${root}\n../` });
  writeFiles(root, { 'halves.egg-info/PKG-INFO': 'Name: halves\n' });
  expect(await add(legacy.repo, { command: ['.venv/bin/pytest'] })).toMatchObject({
    dependencies: ['libs/a/src/halves.egg-info'],
    warnings: [expect.stringContaining('libs/a/src/halves/_version.py')],
    expected: 2,
  });
});

test('a program outside any installation is toolchain on its own', async () => {
  const program = `${scratch()}/runner`;
  fs.writeFileSync(program, '#!/bin/sh\n. ./test/run.sh\n', { mode: 0o755 });
  expect((await add(fixedRepository(), { command: [program] })).targets).toEqual(['answer']);
  expect(host.toolchain(['runner'], [program]).mounts).toContain(program);
});
