const { leaveEnvironment, onExit, record, watch } = require('./canary.cjs');

require('./assert.cjs');
leaveEnvironment();
watch('node-test:functions', [[require('node:test')]]);

// Each file's process must run dry. One that is made to exit may have written its own results.
record('armed', 'node-test:finish');
process.once('beforeExit', () => onExit(() => record('held', 'node-test:finish')));
