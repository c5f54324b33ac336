import type { Ecosystem } from '../ecosystem.js';

export const c: Ecosystem = {
  name: 'c',
  files: {
    tests: ['**/{*_test,*_tests,*_unittest,*.test,test_*}.{c,cc,cpp,cxx}'],
    newTests: ['**/*{Test,Tests,-test}.{c,cc,cpp,cxx}'],
  },
  isSource: (path) => /\.(?:c|cc|cpp|cxx|h|hh|hpp)$/.test(path),
};
