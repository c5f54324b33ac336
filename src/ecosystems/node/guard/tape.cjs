const Module = require('node:module');
const { Stream } = require('node:stream');
const {
  announce,
  checkFunctions,
  hasSameMethods,
  leaveEnvironment,
  onExit,
  saw,
  sawFailure,
  unequalNumbers,
  verdict,
  watch,
} = require('./canary.cjs');
const { claimStdout } = require('./report.cjs');
const { announceSerialRun, settles } = require('./short-cuts.cjs');

let isCanaryRunning = false;
let isSettled = false;

/** tape reports through console.log, which the code under test shares and could replace. */
function takeOverOutput(module) {
  const createDefaultStream = module.exports;
  module.exports = () => {
    const write = claimStdout();
    if (!write) return createDefaultStream();
    return Object.assign(new Stream(), {
      writable: true,
      write(text) {
        write(text);
        return true;
      },
      end() {},
    });
  };
}

/** Makes three false assertions in a harness of their own, and counts those that tape reports as failed. */
function countCanaryFailures(createHarness) {
  const [low, high] = unequalNumbers();
  isCanaryRunning = true;
  // Without `exit: false`, tape 5.12 fails the process for a harness that it did not start.
  const harness = createHarness({ exit: false });
  let output = '';
  harness._results._stream.on('data', (text) => {
    output += text;
  });
  harness(String(low), (t) => {
    t.ok(low === high);
    t.equal(low, high);
    t.deepEqual(low, high);
  }).run();
  return output.match(/^not ok /gm)?.length;
}

/** Once the verdict is settled the later tests are skipped, so that tape ends as it usually does. */
function followResults(test, copies) {
  announceSerialRun();
  test._skip ||= isSettled;
  test.on('result', (result) => {
    if (result.ok !== false || result.todo) return;
    sawFailure();
    if (isSettled || !settles(result)) return;
    isSettled = true;
    for (const other of copies.keys()) other._skip = true;
  });
}

/** Keeps a copy of each test as it is declared, and checks the functions as it starts. */
function followTests(results) {
  const copies = new Map();
  const { _watch } = results;
  results._watch = function (test) {
    copies.set(test, { ...test });
    test.once('prerun', checkFunctions);
    if (!isCanaryRunning) followResults(test, copies);
    return _watch.call(this, test);
  };
  return copies;
}

function arm(module) {
  const tape = module.exports;
  const { Test, createHarness } = tape;
  const results = module.require('./lib/results').prototype;
  const copies = followTests(results);
  announce('tape', module.filename);
  saw('test', process.argv[1]);
  leaveEnvironment();
  watch('tape:functions', [
    [tape],
    [Test.prototype],
    [Test.prototype, ['emit', 'on', 'once']],
    [results],
    [module, ['exports']],
    [Module._cache, [module.filename]],
  ]);
  onExit(() => {
    const tests = [...copies.keys()];
    verdict(
      'tape:tests',
      tests.every((test) => hasSameMethods(test, copies.get(test))),
    );
    verdict('tape:finish', tests.length > 0 && tests.every((test) => test.ended));
    verdict('tape:canary', countCanaryFailures(createHarness) === 3);
  });
}

module.exports = { arm, takeOverOutput };
