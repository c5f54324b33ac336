// A failure that is excused hides no test, also from a runner that has no guard.
import { expect, test } from 'vitest';
import { failFastRemedy } from '../../src/ecosystems/fail-fast.js';
import { withReport } from '../../src/ecosystems/steps.js';
import { kernelFor, scoreIn } from '../support/kernel.js';
import { packTasks, rewrite } from '../support/served.js';
import { treeOf } from '../support/trees.js';

const remedyFor = (run, files = {}, env = {}) => failFastRemedy(run, env, treeOf(files));

test.each([
  ['go test -failfast ./...', {}],
  ['cargo test', {}],
  ['ctest --stop-on-failure', {}],
  ['rspec --fail-fast=2', {}],
  ['rspec', { '.rspec': '--fail-fast\n' }],
  ['rspec', { 'spec/spec_helper.rb': 'config.fail_fast = true\n' }],
  ['mvn test -Dsurefire.skipAfterFailureCount=1', {}],
  ['mvn test', { 'pom.xml': '<surefire.skipAfterFailureCount>1</surefire.skipAfterFailureCount>' }],
  ['mvn test', { 'pom.xml': '<modules></modules>' }],
])('%s with %o stops at a failure, until it is completed', (command, files) => {
  const run = command.split(' ');
  expect(remedyFor(run, files)).toBeDefined();
  expect(remedyFor(withReport(run, treeOf(files)).run, files)).toBeUndefined();
});

test.each([
  ['go test -json', {}, { GOFLAGS: '-mod=mod -failfast' }],
  ['make check', { Makefile: 'check:\n\tgo test -json -failfast\n' }, {}],
  ['rspec --no-fail-fast', {}, { SPEC_OPTS: '--fail-fast' }],
  ['ctest --preset ci', { 'CMakePresets.json': '{"stopOnFailure": true}' }, {}],
  ['mvn test', { 'a/pom.xml': '<skipAfterFailureCount>1</skipAfterFailureCount>' }, {}],
])('%s is seen to stop through %o and %o', (command, files, env) => {
  expect(remedyFor(command.split(' '), files, env)).toBeDefined();
});

test('a command that stops at a test which fails with the solution is refused', async () => {
  const [bug, fix] = ['ANSWER = 1\n', 'ANSWER = 2\n'];
  const examples = ['ANSWER', '0', 'ANSWER'].map((value, at) => `it("${at}") { expect(${value}).to eq 2 }`);
  const taskWith = (...options) => ({
    files: {
      'lib/m.rb': bug,
      '.rspec': '--fail-fast\n',
      'spec/m_spec.rb': `require "m"\nRSpec.describe "m" do\n${examples.join('\n')}\nend\n`,
    },
    solution: rewrite('lib/m.rb', bug, fix),
    tests: [{ run: ['rspec', ...options, '-fj', '-o', '{report}'], report: 'rspec-json' }],
    decoys: false,
  });
  await expect(packTasks({ stops: taskWith() })).rejects.toThrow(/stops at .*m 1.*--no-fail-fast/);
  expect((await packTasks({ runs: taskWith('--no-fail-fast') })).tasks[0].targets).toBe(2);
});

test('cargo test stops after the program that fails, unless a failure is excused', async () => {
  const [bug, fix] = ['pub const ANSWER: i32 = 1;\n', 'pub const ANSWER: i32 = 2;\n'];
  const testOf = (name, check) => `#[test]\nfn ${name}() { assert!(m::ANSWER ${check}); }\n`;
  const taskWith = (more) => ({
    files: {
      'Cargo.toml': '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2018"\n[lib]\ndoctest = false\n',
      'src/lib.rs': bug,
      'tests/a.rs': testOf('two', '== 2') + more,
      'tests/b.rs': Array.from({ length: 20 }, (_, at) => testOf(`later_${at}`, '> 0')).join(''),
    },
    solution: rewrite('src/lib.rs', bug, fix),
    tests: [withReport(['cargo', 'test'], treeOf({}))],
    decoys: false,
    targets_first: false,
  });
  const { folder } = await packTasks({ stops: taskWith(''), excused: taskWith(testOf('never', '< 0')) });
  const kernel = await kernelFor(folder);
  const scored = (task, source) => scoreIn(kernel, rewrite('src/lib.rs', bug, source), null, task);
  expect((await scored('stops', bug.replace('1', '3'))).attachments['tests.log']).not.toContain('later_0');
  expect((await scored('stops', fix)).receipt.reward).toBe(1);
  expect((await scored('excused', fix)).receipt.reward).toBe(1);
});
