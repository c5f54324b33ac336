import type { Ecosystem } from '../ecosystem.js';

export const ruby: Ecosystem = {
  name: 'ruby',
  files: {
    tests: ['**/{*_spec,*_test,spec_helper}.rb'],
    newTests: ['**/test_*.rb'],
    hooks: ['**/.rspec', '**/.rspec-local'],
    runnable: ['**/{*_spec,*_test,test_*}.rb'],
  },
  isSource: (path) => /\.rb$/.test(path),
};
