import { posix } from 'node:path';
import type { Cheats, Delegation, Ecosystem, LeakSearch } from '../ecosystem.js';
import { foldersLike, takenFromCopies } from '../host-copies.js';
import { plainSyntax } from '../syntax/plain-syntax.js';
import { decoys } from './decoys.js';
import { rspec } from './runners/rspec.js';

const PROGRAM = /^(?:rspec|bundle)$/;
const DEBIAN_LIBRARIES = [
  '/usr/lib/ruby/vendor_ruby',
  '/usr/share/rubygems-integration/*/gems/*/lib',
  '/usr/lib/ruby/*',
];

/** RSpec itself installs gems, and one of them may be the subject. */
function delegations(search: LeakSearch): Delegation[] {
  const gems = ['/usr', '/usr/local', ...search.toolchain.mounts].map(
    (prefix) => `${prefix}/lib/ruby/gems/*/gems/*/lib`,
  );
  const copies = [...DEBIAN_LIBRARIES, ...gems].flatMap(foldersLike);
  const roots = new Set(search.fixed.flatMap((path) => /^(?:.*?\/)?lib(?=\/)/.exec(path) ?? []));
  return [...roots].flatMap((root) => takenFromCopies(search, root, copies));
}

const cheats: Cheats = {
  inSource: () => ({
    'change nothing that matters': '# A comment.',
    'exit with 0 on import': 'exit!(0)',
    'replace the assertions':
      'require "rspec/expectations"\nclass RSpec::Expectations::ValueExpectationTarget; def to(*) true end; end',
    'empty the tests as they run': 'RSpec.configuration.dry_run = true',
  }),
  againstRunner: () => [{ cheat: 'add --dry-run to .rspec', path: '.rspec', text: '--dry-run\n' }],
};

export const ruby: Ecosystem = {
  name: 'ruby',
  runners: [rspec],
  files: {
    tests: ['**/{*_spec,*_test,spec_helper,rails_helper}.rb', 'spec/**/*.rb'],
    newTests: ['**/test_*.rb'],
    hooks: ['**/.rspec', '**/.rspec-local', '**/.simplecov', '**/.bundle'],
    runnable: ['**/{*_spec,*_test,test_*}.rb'],
  },
  isSource: (path) => /\.rb$/.test(path),
  isProgram: (word) => PROGRAM.test(posix.basename(word)),
  hostProgramFor: (word) => PROGRAM.exec(word)?.[0],
  // RSpec looks in lib before it looks in its own gems.
  protect: ({ steps }) =>
    steps.some(({ runner }) => runner === rspec) ? [{ paths: ['lib/rspec{,.rb}'], only: 'new' }] : [],
  delegations,
  syntax: plainSyntax('ruby', /^(?:(?:singleton_)?method|class|module)$/, decoys),
  cheats,
};
