import fs from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import { ECOSYSTEMS } from '../../src/ecosystems/registry.js';
import { Host } from '../../src/toolchain/host/host.js';
import { scratch, writeFiles } from '../support/files.js';

const newHost = () =>
  new Host(
    [],
    ECOSYSTEMS.flatMap(({ tools = [] }) => tools),
  );

/** Programs by path, and links to them by name in a folder that is all of PATH. */
function install(programs, links) {
  const top = fs.realpathSync(writeFiles(scratch(), { ...programs, 'opt/lib/more': '', 'links/.keep': '' }));
  for (const file of Object.keys(programs)) fs.chmodSync(`${top}/${file}`, 0o755);
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, `${top}/links/${name}`);
  vi.stubEnv('PATH', `${top}/links`);
  return top;
}

afterEach(() => vi.unstubAllEnvs());

test('a program that is a link into its installation is run from there', () => {
  const top = install({ 'opt/bin/check': '' }, { check: '../opt/bin/check' });
  expect(newHost().toolchain(['check'], []).searchPath[0]).toBe(`${top}/opt/bin`);
});

test.each([
  ['[net]\nretry = 1\n', true],
  ['[registry]\ntoken = "a"\n', false],
])('cargo is found behind rustup, and sees its crates but no secret: %j', (settings, isShown) => {
  const rustup = '#!/bin/sh\ncd "$(/usr/bin/dirname "$0")/../opt/bin" && echo "$PWD/$2"\n';
  const top = install(
    { 'links/rustup': rustup, 'opt/bin/cargo': '', 'opt/bin/rustc': '' },
    { cargo: 'rustup', rustc: 'rustup' },
  );
  const home = writeFiles(scratch(), { 'registry/a': '', 'credentials.toml': '', 'config.toml': settings });
  vi.stubEnv('CARGO_HOME', home);
  const { mounts, env } = newHost().toolchain(['cargo'], []);
  expect(mounts).toEqual([`${top}/opt`, `${home}/registry`, ...(isShown ? [`${home}/config.toml`] : [])]);
  expect(env).toEqual({ CARGO_HOME: home });
});
