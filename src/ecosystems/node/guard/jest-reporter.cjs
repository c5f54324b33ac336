const { relative } = require('node:path');
const { record } = require('./canary.cjs');
const { claimStdout, toTap } = require('./report.cjs');

const OUTCOMES = { passed: 'pass', failed: 'fail' };

function resultsOf({ testFilePath, testResults, testExecError }) {
  const file = relative(process.cwd(), testFilePath);
  const results = testResults.map(({ fullName, status, failing }) => ({
    name: `${file} > ${fullName}`,
    // Jest calls an expected failure a pass.
    outcome: failing && status === 'passed' ? 'skip' : (OUTCOMES[status] ?? 'skip'),
  }));
  return testExecError ? [...results, { name: file, outcome: 'fail' }] : results;
}

module.exports = class TapReporter {
  #write = claimStdout();

  onRunComplete(_contexts, { testResults }) {
    this.#write?.(toTap(testResults.flatMap(resultsOf)));
    record('held', 'jest:finish');
  }
};
