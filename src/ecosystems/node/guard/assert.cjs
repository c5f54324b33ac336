const assert = require('node:assert');
const Module = require('node:module');
const { mustFail, onExit, watch } = require('./canary.cjs');

watch('assert:functions', [[assert], [assert.strict], [Module._cache, ['assert', 'assert/strict']]]);

onExit(() => {
  // Building assert's own message would be most of the cost of a failure.
  const error = new Error('canary');
  mustFail('assert:canary', [
    (a, b) => assert.ok(a === b, error),
    (a, b) => assert.equal(a, b, error),
    (a, b) => assert.strictEqual(a, b, error),
    (a, b) => assert.deepStrictEqual([a], [b], error),
    (a, b) => assert.strict.equal(a, b, error),
    (a, b) => assert.strict.deepEqual([a], [b], error),
  ]);
});
