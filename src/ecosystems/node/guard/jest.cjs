const { checkEverything, checkFunctions, expectCanaries, mustFail, watch } = require('./canary.cjs');

const MATCHERS = Symbol.for('$$jest-matchers-object');

function addReporter() {
  if (process.env.TRVS_GUARD_REPORT !== 'tap') return;
  const end = process.argv.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(end, 0, '--reporters=default', `--reporters=${require.resolve('./jest-reporter.cjs')}`);
}

/** Each test file has globals of its own. They are watched from the moment that its setup files have run. */
function watchFromLoad(runtime, global, testPath) {
  for (const method of ['requireModule', 'unstable_importModule']) {
    const load = runtime[method];
    runtime[method] = function (from, name, ...rest) {
      if (from !== testPath || name !== undefined) return load.call(this, from, name, ...rest);
      const globals = [global, ['describe', 'it', 'test', 'expect']];
      watch('jest:functions', [globals, [global[MATCHERS]?.matchers ?? {}]]);
      const loaded = load.call(this, from, name, ...rest);
      checkFunctions();
      return loaded;
    };
  }
}

function arm(module) {
  require('./assert.cjs');
  const runFile = module.exports.default ?? module.exports;
  async function runGuarded(globalConfig, config, environment, runtime, testPath, ...rest) {
    watchFromLoad(runtime, environment.global, testPath);
    const result = await runFile(globalConfig, config, environment, runtime, testPath, ...rest);
    const { expect } = environment.global;
    if (expect) mustFail('jest:canary', expectCanaries(expect));
    checkEverything();
    // Jest is about to take these globals apart.
    watch('jest:functions', []);
    return result;
  }
  module.exports = runGuarded;
}

module.exports = { addReporter, arm };
