// Watches what the tests check with, beside the runner: packages by their names, and the project's files by path.
const { createRequire } = require('node:module');
const { dirname, resolve } = require('node:path');
const { libraries, watch } = require('./canary.cjs');

const known = new WeakSet();
let byFile;

function isObject(value) {
  return Object(value) === value;
}

/** An object with its own parts, such as `sinon.assert`, and the prototypes of its classes. */
function holdersIn(exports) {
  const partsOf = (holder) =>
    Object.values(Object.getOwnPropertyDescriptors(holder))
      .map(({ value }) => value)
      .filter(isObject);
  const parts = [exports, ...partsOf(exports)];
  return [
    ...parts,
    ...parts.map((part) => Object.getOwnPropertyDescriptor(part, 'prototype')?.value).filter(isObject),
  ];
}

function watchLibrary(name, exports, more = []) {
  if (!isObject(exports) || known.has(exports)) return;
  known.add(exports);
  const targets = [...holdersIn(exports).map((holder) => [holder]), ...more];
  // A test may stub one of these for a while, so only the state at the end counts.
  watch('library:functions', targets, { atEndOnly: true, label: `${name} ` });
}

function filesOfLibraries() {
  const requireHere = createRequire(`${process.cwd()}/`);
  return new Map(
    libraries.flatMap((name) => {
      try {
        return [[requireHere.resolve(name), name]];
      } catch {
        return [];
      }
    }),
  );
}

/** For a module that Node has loaded. */
function loaded(module, filename) {
  byFile ??= filesOfLibraries();
  if (byFile.has(filename)) watchLibrary(byFile.get(filename), module.exports, [[module, ['exports']]]);
}

/** For one that a runner has loaded by its own means. */
function required(from, specifier, exports) {
  const stemOf = (file) => file.replace(/(?:\/index)?\.\w+$/, '');
  const wanted = specifier.startsWith('.') ? stemOf(resolve(dirname(from), specifier)) : specifier;
  const name = libraries.find((one) => one === wanted || stemOf(one) === wanted);
  if (name) watchLibrary(name, exports);
}

module.exports = { loaded, required };
