// AVA's own process runs no code under test, so the report is written there. Each test file has a worker.
const { realpathSync } = require('node:fs');
const { relative } = require('node:path');
const { pathToFileURL } = require('node:url');
const {
  announce,
  dropsScript,
  isSurvey,
  leaveEnvironment,
  newFiles,
  onExit,
  record,
  saw,
  verdict,
  watch,
} = require('./canary.cjs');
const { claimStdout, toTap } = require('./report.cjs');

const FAILURE = /^(?:(?:test|hook|worker)-failed|uncaught-exception|unhandled-rejection|internal-error)$/;

function load(home, name) {
  return import(pathToFileURL(`${home}/lib/${name}.js`));
}

function outcomeOf({ type, skip, todo }) {
  if (FAILURE.test(type)) return 'fail';
  if (type === 'test-passed') return 'pass';
  return type === 'selected-test' && (skip || todo) ? 'skip' : undefined;
}

/** AVA's own names leave out what the paths of all its files share, which a new file would change. */
function follow(RunStatus, outcomes) {
  const { emitStateChange } = RunStatus.prototype;
  RunStatus.prototype.emitStateChange = function (event) {
    const outcome = outcomeOf(event);
    if (outcome) {
      saw('test', event.testFile);
      const name = `${relative('.', event.testFile ?? '.')} > ${event.title ?? `(${event.type})`}`;
      if (outcomes.get(name) !== 'fail') outcomes.set(name, outcome);
    }
    return emitStateChange.call(this, event);
  };
}

function addReporter() {
  const [home] = /^.*\/ava(?=\/)/.exec(realpathSync(process.argv[1])) ?? [];
  if (!home) return;
  announce('ava', `${home}/`);
  process.env.TRVS_GUARD_AVA = home;
  const write = claimStdout();
  load(home, 'api').then(({ default: Api }) => {
    const { run } = Api.prototype;
    Api.prototype.run = async function (...args) {
      const { options } = this;
      // A failure that is excused must not keep the later tests from running.
      options.failFast = false;
      // Its cache may lie in a read-only folder, and holds only the order of the files.
      options.cacheEnabled = false;
      const { classify } = await load(home, 'globs');
      const isTest = (file) => classify(file, { ...options.globs, cwd: options.projectDir }).isTest;
      const scripts = newFiles.filter(isTest).filter(dropsScript);
      const added = scripts.map((file) => relative(options.projectDir, file));
      options.globs.filePatterns.push(...added.map((file) => `!${file.replace(/[^\w/.-]/g, '\\$&')}`));
      if (isSurvey) require('./survey.cjs').sawNamed(options.require.map((one) => [one].flat()[0]));
      const outcomes = new Map();
      follow((await load(home, 'run-status')).default, outcomes);
      const status = await run.apply(this, args);
      write?.(toTap(Array.from(outcomes, ([name, outcome]) => ({ name, outcome }))));
      record('held', 'ava:finish');
      return status;
    };
  });
}

/** Each test's `t` gets its assertions by assignment, which a setter on its prototype would intercept. */
async function armWorker(home) {
  delete process.env.TRVS_GUARD_AVA;
  leaveEnvironment();
  require('./assert.cjs');
  const [{ default: Test }, { default: Runner }, { Assertions }] = await Promise.all(
    ['test', 'runner', 'assert'].map((name) => load(home, name)),
  );
  // AVA 8 binds its test's methods as it makes a context, so the stand-in has them all.
  const standIn = new Proxy({}, { get: () => () => {} });
  const context = Object.getPrototypeOf(Test.prototype.createExecutionContext.call(standIn));
  watch('ava:functions', [[Test.prototype], [Runner.prototype]]);
  const names = Object.keys(new Assertions({}));
  onExit(() => verdict('ava:assertions', !names.some((name) => name in context)));
}

module.exports = { addReporter, armWorker };
