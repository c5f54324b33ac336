import { createRequire } from 'node:module';
import { afterAll, beforeEach, chai, expect } from 'vitest';

const require = createRequire(import.meta.url);
const { checkEverything, checkFunctions, expectCanaries, mustFail, watch } = require('./canary.cjs');
const { assertionsOf } = require('./chai.cjs');
require('./assert.cjs');

watch('vitest:functions', [
  [globalThis, ['describe', 'it', 'test', 'expect']],
  [chai.assert],
  assertionsOf(chai),
]);

beforeEach(() => checkFunctions());

afterAll(() => {
  mustFail('vitest:canary', expectCanaries(globalThis.expect ?? expect));
  checkEverything();
});
