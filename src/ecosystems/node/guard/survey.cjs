// Tells `pack` which of the project's files Node and the runner load for themselves.
const { createRequire } = require('node:module');
const { resolve } = require('node:path');
const { saw } = require('./canary.cjs');

const RUNNER = /\/node_modules\/(?:mocha|tape|jest(?:-[\w-]+)?|@jest\/[\w-]+)\//;
const CONFIGURATION = /\/(?:jest[\w.-]*\.config|\.mocharc)(?!.*\.(?:test|spec)\.)[\w.-]*$/;
const LOADS_A_FILE =
  /^(?:-r|--(?:require|import|(?:experimental-)?loader|env-file.*|test-(?:reporter|global-setup)))$/;
const configurations = new Set();

/** Modules as an option names them. */
function sawNamed(names) {
  const requireHere = createRequire(`${process.cwd()}/`);
  for (const name of names.flatMap((one) => [one, resolve(one)])) {
    try {
      saw('setup', requireHere.resolve(name));
    } catch {
      // It is no file under this spelling.
    }
  }
}

/** A set-up file may load the code under test, so only a configuration's imports count as the runner's. */
function loaded({ parent }, filename) {
  const isRunners = RUNNER.test(parent?.filename ?? '');
  if (!isRunners && !configurations.has(parent?.filename)) return;
  saw('setup', filename);
  if (CONFIGURATION.test(filename) && !filename.includes('/node_modules/')) configurations.add(filename);
}

const words = [
  ...(process.env.NODE_OPTIONS ?? '').replaceAll('"', '').split(' '),
  ...process.execArgv,
].flatMap((word) => word.split(/=(.*)/, 2));
sawNamed(words.filter((_, at) => LOADS_A_FILE.test(words[at - 1])));

module.exports = { loaded, sawNamed };
