import type { Ecosystem } from '../ecosystem.js';

export const rust: Ecosystem = {
  name: 'rust',
  files: {
    tests: ['**/tests.rs', '**/*_{test,tests}.rs'],
    newTests: ['**/test.rs'],
    runnable: ['**/tests/*.rs'],
  },
  isSource: (path) => /\.rs$/.test(path),
};
