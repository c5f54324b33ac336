// AVA 8 needs a later Node than trvs does, so a stand-in makes a test's context as it does.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratch, writeFiles } from '../support/files.js';

const GUARD = fileURLToPath(new URL('../../src/ecosystems/node/guard/ava.cjs', import.meta.url));

test("the guard starts where a context binds its test's methods", () => {
  const home = scratch();
  writeFiles(home, {
    'package.json': '{"type": "module"}',
    'lib/assert.js': 'export class Assertions {}',
    'lib/runner.js': 'export default class {}',
    'lib/test.js': `export default class {
  constructor() { this.addLog = () => {}; }
  createExecutionContext() { return { log: this.addLog.bind(this) }; }
}`,
  });
  const program = "require(process.argv[1]).armWorker(process.argv[2]).then(() => console.log('armed'))";
  const run = spawnSync(process.execPath, ['-e', program, GUARD, home], { encoding: 'utf8' });
  expect([run.stdout, run.stderr]).toEqual(['armed\n', '']);
});
