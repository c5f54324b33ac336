import { expect, test } from 'vitest';
import { openPackage } from '../../src/package/read.js';
import { packTasks, runnerTask } from '../support/served.js';
import { ROWS } from './rows.js';

test("what a configuration imports is the runner's, and what a test of that name imports is not", async () => {
  const files = {
    '.mocharc.cjs': "module.exports = require('./shared.js');\n",
    'shared.js': "module.exports = { spec: 'config.test.js' };\n",
    'config.test.js': "require('./shipped.js');\n",
    'shipped.js': '',
  };
  const opened = await openPackage((await packTasks({ task: runnerTask(ROWS.mocha, { files }) })).folder);
  expect(opened.task(opened.entry('task')).document.checkers).toEqual(['shared.js']);
});
