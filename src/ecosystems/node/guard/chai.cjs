const { mustFail, onExit, watch } = require('./canary.cjs');

/** chai defines most assertions as getters. */
function assertionsOf({ Assertion }) {
  return [Assertion.prototype, Object.getOwnPropertyNames(Assertion.prototype)];
}

function arm(chai) {
  if (!chai.Assertion) return;
  watch('chai:functions', [[chai], [chai.assert], assertionsOf(chai)]);
  onExit(() =>
    mustFail('chai:canary', [
      (a, b) => chai.expect(a).to.equal(b),
      (a, b) => chai.expect([a]).to.deep.equal([b]),
      (a, b) => chai.expect(a === b).to.be.true,
      (a, b) => chai.assert.equal(a, b),
      (a, b) => chai.assert.strictEqual(a, b),
    ]),
  );
}

module.exports = { arm, assertionsOf };
