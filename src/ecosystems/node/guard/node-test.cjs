const { createHook } = require('node:async_hooks');
const {
  announce,
  hasSameMethods,
  leaveEnvironment,
  onExit,
  record,
  saw,
  sawFailure,
  verdict,
  watch,
} = require('./canary.cjs');

/** Each test's `t` has assertions of its own, which a `beforeEach` in the code under test could replace. */
function watchContexts(testPrototype) {
  const { getRunArgs } = testPrototype;
  const tests = [];
  const contexts = [];
  const assertions = new Map();
  testPrototype.getRunArgs = function () {
    const result = getRunArgs.call(this);
    tests.push(this);
    saw('test', this.loc?.file?.replace('file://', ''));
    if (contexts.push(result.ctx) === 1) watchContextClass(Object.getPrototypeOf(result.ctx), assertions);
    return result;
  };
  watch('node-test:runner', [[testPrototype]]);
  onExit(() => {
    if (tests.some((test) => test.parent && test.error && !test.isTodo && !test.skipped)) sawFailure();
    const overrides = (context) => Object.keys(context).some((key) => key in Object.getPrototypeOf(context));
    const intact = [...assertions].every(([assert, original]) => hasSameMethods(assert, original));
    verdict('node-test:contexts', intact && !contexts.some(overrides));
  });
}

function watchContextClass(prototype, assertions) {
  const { get } = Object.getOwnPropertyDescriptor(prototype, 'assert') ?? {};
  if (!get) return;
  Object.defineProperty(prototype, 'assert', {
    get() {
      const assert = get.call(this);
      if (!assertions.has(assert)) assertions.set(assert, { ...assert });
      return assert;
    },
  });
  watch('node-test:assert', [[prototype, ['assert', 'plan', 'test']]]);
}

if (!process.env.NODE_TEST_CONTEXT) announce('node:test', undefined, process.execArgv);
else saw('test', process.argv[1]);
require('./assert.cjs');
leaveEnvironment();
watch('node-test:functions', [[require('node:test')]]);

// node:test does not export its Test class, but announces each instance as an asynchronous resource.
const firstTest = createHook({
  init(_id, type, _trigger, resource) {
    if (type !== 'Test' || !resource.getRunArgs) return;
    firstTest.disable();
    watchContexts(Object.getPrototypeOf(resource));
  },
}).enable();

// Each file's process must run dry. One that is made to exit may have written its own results.
record('armed', 'node-test:finish');
process.once('beforeExit', () => onExit(() => record('held', 'node-test:finish')));
