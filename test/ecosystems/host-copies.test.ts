import { expect, test } from 'vitest';
import { ECOSYSTEMS } from '../../src/ecosystems/registry.js';
import { scratch, writeFiles } from '../support/files.js';
import { treeOf } from '../support/trees.js';

test.each([
  [
    'go',
    { 'go.mod': 'module example.invalid/Calc\n' },
    'a/calc.go',
    'example.invalid/!calc@v1.2.0',
    'example.invalid/calcium@v1.0.0',
  ],
  [
    'rust',
    { 'Cargo.toml': '[package]\nname = "trvs-calc"\n' },
    'src/lib.rs',
    'registry/src/index/trvs-calc-1.2.0',
    'registry/src/index/trvs-calc-derive-1.0.0',
  ],
  ['ruby', {}, 'lib/trvs_calc.rb', 'lib/ruby/gems/3.1.0/gems/calc-1.2.0', 'elsewhere'],
])("%s finds the host's copy of the package, and no other", (name, manifest, file, copy, other) => {
  const store = writeFiles(scratch(), { [`${copy}/${file}`]: 'fixed', [`${other}/${file}`]: 'other' });
  const toolchain = { mounts: [store], env: { GOMODCACHE: store, CARGO_HOME: store } };
  const search = { subject: treeOf({ ...manifest, [file]: 'bug' }), fixed: [file], toolchain };
  const changes = ECOSYSTEMS.find((one) => one.name === name)
    .delegations(search)
    .flatMap((one) => one.changes);
  expect(new Set(changes.map(({ path, content }) => `${path} ${content.bytes}`))).toEqual(
    new Set([`${file} fixed`]),
  );
});
